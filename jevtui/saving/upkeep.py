"""Keeps what a change needs, and removes changes when they are too old or too many."""

import os
import time
from collections.abc import Set
from contextlib import suppress

from jevtui.saving.database import ROWS_AT_ONCE, Database
from jevtui.saving.git import Git, GitFailed
from jevtui.saving.model import Area, Entry, Limits, State
from jevtui.saving.outcome import Watch
from jevtui.saving.repository import PINS

# A call that has not been seen to end after this long is taken to have ended.
_ABANDONED_MS = 24 * 3_600_000
_PIECES_AT_ONCE = 16
_SPARE_BYTES = 256 * 2**10


def pin(database: Database, change: int, root: str, objects: set[str]) -> None:
    """Keep git's clean-up from the objects. The row comes first, so that no ref is orphaned."""
    if not objects:
        return
    git = Git(root)
    [(when,)] = database.rows("SELECT time FROM change WHERE id = ?", change)
    refs = {f"{PINS}/{when}-{change}-{each}": each for each in objects}
    rows = [(change, os.fsencode(git.common_folder), ref) for ref in refs]
    database.in_batches("INSERT OR IGNORE INTO pin VALUES (?, ?, ?)", rows)
    git.run("update-ref", "--stdin", feed="".join(f"update {r} {refs[r]}\n" for r in refs))


def keep_needed_pins(database: Database, change: int, entries: list[Entry], watch: Watch) -> None:
    """Pin what the changed refs pointed to, and unpin the branches and stashes that are intact."""
    needed: dict[str, set[str]] = {}
    for (path, area, name), before, _, _ in entries:
        if area is Area.STASH and before.data:
            needed.setdefault(path, set()).add(name)
        elif area is Area.REF and before.data.isalnum():
            needed.setdefault(path, set()).add(before.data.decode())
    for root, objects in needed.items():
        with suppress(GitFailed):
            pin(database, change, root, objects)
    spare = {each for _, was in watch.snapshots for each in (*was.refs.values(), *was.stashes)}
    if any(e.before.state is State.BLOB or e.item.area is Area.INDEX for e in entries):
        spare -= {was.head for _, was in watch.snapshots}
    _unpin(database, change, spare.difference(*needed.values()))


def _unpin(database: Database, change: int, objects: Set[str] | None = None) -> None:
    refs: dict[bytes, list[str]] = {}
    for folder, ref in database.rows("SELECT repository, ref FROM pin WHERE change = ?", change):
        if objects is None or ref.rpartition("-")[2] in objects:
            refs.setdefault(folder, []).append(ref)
    for folder, names in refs.items():
        # The repository may be gone, and its refs with it.
        with suppress(GitFailed):
            feed = "".join(f"delete {ref}\n" for ref in names)
            Git(os.fsdecode(folder)).run("--git-dir=.", "update-ref", "--stdin", feed=feed)
        database.in_batches(
            "DELETE FROM pin WHERE change = ? AND repository = ? AND ref = ?",
            [(change, folder, ref) for ref in names],
        )


def release_pieces(database: Database, change: int, but: Set[bytes] = frozenset()) -> None:
    rows = database.long_read("SELECT digest FROM uses WHERE change = ?", change)
    digests = [row for row in rows if row[0] not in but]
    for start in range(0, len(digests), _PIECES_AT_ONCE):
        batch = digests[start : start + _PIECES_AT_ONCE]
        with database.transaction() as connection:
            connection.executemany(
                "DELETE FROM uses WHERE change = ? AND digest = ?", [(change, *r) for r in batch]
            )
            connection.executemany(
                "DELETE FROM piece WHERE digest = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM uses WHERE digest = ?1)",
                batch,
            )


def remove(database: Database, change: int) -> None:
    database.rows("UPDATE change SET stage = 'removing' WHERE id = ?", change)
    _unpin(database, change)
    release_pieces(database, change)
    database.delete_entries(change)
    database.rows("DELETE FROM change WHERE id = ?", change)


def abandoned(database: Database) -> list[int]:
    query = "SELECT id FROM change WHERE stage = 'open' AND time < ?"
    return [row[0] for row in database.rows(query, time.time() * 1000 - _ABANDONED_MS)]


def trim(database: Database, limits: Limits, opened_ms: int) -> None:
    """A save that was begun before the store was opened, and is not complete, was cut off."""
    for (change,) in database.rows(
        "SELECT id FROM change WHERE stage = 'removing' OR (stage = 'saving' AND time < ?) "
        "OR (stage = 'done' AND time < ?)",
        *(opened_ms, (time.time() - limits.days * 86_400) * 1000),
    ):
        remove(database, change)
    if _pages(database, "page_count - freelist_count") > limits.store_bytes:
        # By age alone, a few huge saves would push out every small one. The newest always stays.
        for (change,) in database.rows(
            "SELECT id FROM (SELECT id, stage, "
            "(bytes + 4096) * (rank() OVER (ORDER BY id DESC) - 1) AS burden "
            "FROM change WHERE stage IN ('done', 'open')) "
            "WHERE burden > 0 ORDER BY stage = 'open', burden DESC"
        ):
            remove(database, change)
            if _pages(database, "page_count - freelist_count") <= limits.store_bytes:
                break
    if (free := _pages(database, "freelist_count")) > _SPARE_BYTES:
        for _ in range(0, free, 4096 * ROWS_AT_ONCE):
            database.script(f"PRAGMA incremental_vacuum({ROWS_AT_ONCE})")
        database.script("PRAGMA wal_checkpoint(TRUNCATE)")


def _pages(database: Database, count: str) -> int:
    """The bytes in that many pages."""
    tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(database.rows(f"SELECT ({count}) * page_size FROM {tables}")[0][0])
