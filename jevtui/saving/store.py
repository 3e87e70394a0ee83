"""The saved changes. Every method blocks, may be called from any thread, and may raise CannotSave.

    with store.recording(call, Scope(paths=(...))):
        ...  # change those paths

is `save` before the work and `finish` after it.
"""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jevtui.saving import copying, upkeep
from jevtui.saving.contents import PieceWriter, digests_of
from jevtui.saving.copying import Copy, Saved
from jevtui.saving.database import Database, encode, key_of
from jevtui.saving.history import is_made_by, without_later_calls
from jevtui.saving.model import (
    Call,
    Change,
    Entry,
    Limits,
    Rebuilt,
    Repository,
    Scope,
    State,
    naming_the_cause,
)
from jevtui.saving.outcome import Watch, differences, is_quick_to_compare, marking_later_changes
from jevtui.saving.repository import Snapshot

_COLUMNS = "id, time, session, call, project, subject, root, undoes, watch"
_UNTIDY_BYTES = 8 * 2**20
_NOTHING_REBUILT = Scope().rebuilt


class Finishing(NamedTuple):
    # It blocks, and must be run.
    rest: Callable[[], None]
    # Whether the disk has been looked at already.
    is_compared: bool


class Store:
    """A change is `saving` until it is all stored, then `open`, and `done` once its call ends."""

    def __init__(self, folder: Path, limits: Callable[[], Limits] = Limits) -> None:
        self.database = Database(folder)
        self._limits = limits
        self._opened_ms = time.time_ns() // 10**6
        # What `finish_soon` has under way, each with its session.
        self._finishing: dict[Future[None], str] = {}

    def close(self) -> None:
        wait(self.finishing())
        self.database.close()

    @contextmanager
    def recording(self, call: Call, scope: Scope) -> Iterator[int]:
        change = self.save(call, scope).change
        try:
            yield change
        finally:
            self.finish(call, scope.rebuilt)

    def check(self, scope: Scope) -> None:
        """Raise as `save` would, but save nothing."""
        limits = self._limits()
        copying.check(self.database, scope, min(limits.call_bytes, limits.store_bytes))

    def save(
        self, call: Call, scope: Scope, *, undoes: int | None = None, any_size: bool = False
    ) -> Saved:
        """Save the scope as it is now, in place of any earlier save for this unfinished call."""
        limits = self._limits()
        limit = limits.store_bytes if any_size else min(limits.call_bytes, limits.store_bytes)
        return Copy(self.database, call, undoes).make(scope, limit)

    def save_again(
        self, call: Call, rebuilt: Callable[[str], Rebuilt], under: Call | None = None
    ) -> None:
        """Save what an unfinished save covers as it is now, for the same call or another."""
        for change in self.database.open_changes(call)[-1:]:
            if saved := self._load(change):
                entries, watch = saved.entries, saved.watch
                files = [e.item.path for e in entries if e.before.state in (State.FILE, State.BLOB)]
                folders = [e.item.path for e in entries if e.before.state is State.FOLDER]
                repositories = tuple(repository for repository, _ in watch.snapshots)
                scope = Scope((*watch.roots, *files), tuple(folders), repositories, rebuilt)
                self.save(under or call, scope)

    def paths_of(self, call: Call) -> list[str]:
        """What an unfinished save covers."""
        saves = filter(None, map(self._load, self.database.open_changes(call)))
        return [entry.item.path for saved in saves for entry in saved.entries]

    def forget(self, call: Call) -> None:
        """The call did not run, so what was saved for it is not needed."""
        for change in self.database.open_changes(call):
            upkeep.remove(self.database, change)

    def finish(
        self,
        call: Call,
        rebuilt: Callable[[str], Rebuilt] = _NOTHING_REBUILT,
        *,
        is_late: bool = False,
    ) -> None:
        """The call has ended: keep what it really changed, and let go of the rest.

        If it `is_late`, other calls may have run since it began.
        """
        for change in self.database.open_changes(call):
            self._finish(self._load(change), rebuilt, is_late=is_late)

    def finish_soon(self, call: Call, saved: Saved, rebuilt: Callable[[str], Rebuilt]) -> Finishing:
        """The part of `finish` that does not block. Reading the history waits for the rest."""
        writer, ended_ns = PieceWriter(self.database, lambda: saved.change), time.time_ns()
        work, is_compared = partial(self._finish, saved, rebuilt, ended_ns=ended_ns), False
        with suppress(OSError):
            if is_quick_to_compare(saved.entries, saved.watch):
                entries = differences(saved.entries, saved.watch, rebuilt, writer.keep)
                work, is_compared = partial(self._record, saved, entries, writer), True
        done: Future[None] = Future()
        # A waiter that is cancelled cannot cancel what is running.
        done.set_running_or_notify_cancel()
        self._finishing[done] = call.tree

        def rest() -> None:
            try:
                work()
            finally:
                del self._finishing[done]
                done.set_result(None)

        return Finishing(rest, is_compared)

    def finishing(self, tree: str | None = None) -> list[Future[None]]:
        """What `finish_soon` has under way, for one session and its subagents or for all."""
        return [each for each, owner in self._finishing.copy().items() if tree in (None, owner)]

    def _load(self, change: int) -> Saved | None:
        query = "SELECT watch, bytes FROM change WHERE id = ? AND watch NOTNULL"
        for watch, size in self.database.rows(query, change):
            return Saved(change, self.database.entries(change, is_open=True), _watch(watch), size)
        return None

    def _finish(
        self,
        saved: Saved | None,
        rebuilt: Callable[[str], Rebuilt],
        *,
        is_late: bool = False,
        ended_ns: int = 0,
    ) -> None:
        if not saved:
            return
        writer = PieceWriter(self.database, lambda: saved.change)
        with naming_the_cause():
            entries = differences(saved.entries, saved.watch, rebuilt, writer.keep)
            if ended_ns:
                entries = marking_later_changes(entries, ended_ns)
        if is_late:
            entries = without_later_calls(self.database, saved.change, entries)
        self._record(saved, entries, writer, is_late=is_late)

    def _record(
        self, saved: Saved, entries: list[Entry], writer: PieceWriter, *, is_late: bool = False
    ) -> None:
        database, change = self.database, saved.change
        if all(entry.before.state is State.SKIPPED for entry in entries):
            upkeep.remove(database, change)
            return
        size = sum(e.before.size for e in entries if e.before.state is State.FILE)
        used = {digest for e in entries for side in e[1:3] for digest in digests_of(side)}
        with database.at_once_if_few(len(saved.entries) + len(entries), saved.size):
            if not database.rows("SELECT 1 FROM change WHERE id = ? AND stage = 'open'", change):
                # It was finished or dropped meanwhile.
                return
            writer.flush()
            if is_late:
                # Some versions may be ones that a later call stored.
                uses = [(change, digest) for digest in used]
                database.in_batches("INSERT OR IGNORE INTO uses VALUES (?, ?)", uses)
            database.in_batches(
                "INSERT OR REPLACE INTO entry VALUES (?, ?, ?, ?, ?, ?, 0)",
                [(change, *key_of(e.item), encode(e.before), encode(e.after)) for e in entries],
            )
            database.rows(
                "UPDATE change SET stage = 'done', watch = NULL, bytes = ? WHERE id = ?",
                *(size, change),
            )
            if is_late or {e.item for e in saved.entries} - {e.item for e in entries}:
                database.delete_entries(change, only_unchanged=True)
                upkeep.release_pieces(database, change, but=used)
        if saved.watch.snapshots:
            upkeep.keep_needed_pins(database, change, entries, saved.watch)

    @property
    def is_untidy(self) -> bool:
        """Whether enough has been added since `tidy` for it to be worth running again."""
        return self.database.added_bytes > min(self._limits().store_bytes // 100, _UNTIDY_BYTES)

    def tidy(self) -> None:
        """Bring the store within its limits, and clear up after a crash."""
        wait(self.finishing())
        self.database.added_bytes = 0
        if self.database.exists():
            for change in upkeep.abandoned(self.database):
                self._finish(self._load(change), _NOTHING_REBUILT, is_late=True)
            upkeep.trim(self.database, self._limits(), self._opened_ms)

    def is_made_by(self, tree: str, path: str) -> bool:
        """Whether a session made all that is at the path, and nobody else has changed it since."""
        wait(self.finishing(tree))
        return is_made_by(self.database, tree, path)

    def changes(self, *, limit: int = -1, most_entries: int = -1) -> Iterator[Change]:
        """Newest first, with those that were undone, and without calls that changed nothing."""
        return self._select("1 ORDER BY id DESC LIMIT ?", limit, most_entries=most_entries)

    def change(self, change: int) -> Change | None:
        return next(self._select("id = ?", change), None)

    def change_of(self, session: str, call: str) -> Change | None:
        return next(self._select("session = ? AND call = ? ORDER BY id DESC", session, call), None)

    def _select(self, condition: str, *values: object, most_entries: int = -1) -> Iterator[Change]:
        wait(self.finishing())
        if not self.database.exists():
            return
        query = f"SELECT {_COLUMNS} FROM change WHERE stage IN ('open', 'done') AND {condition}"
        for change, when, *call, undoes, watch in self.database.rows(query, *values):
            entries, more = self.database.entries(change, most_entries, is_open=bool(watch)), 0
            if not watch and len(entries) == most_entries:
                [(count,)] = self.database.rows(
                    "SELECT count() FROM entry WHERE change = ?", change
                )
                more = count - most_entries
            elif watch:
                with naming_the_cause():
                    entries = differences(entries, _watch(watch), _NOTHING_REBUILT, None)
                entries = without_later_calls(self.database, change, entries)
            if any(entry.before.state is not State.SKIPPED for entry in entries):
                yield Change(change, when, Call(*call), entries, not watch, undoes, more)

    def left_open(self) -> list[Call]:
        """The calls that were saved before the store was opened, and were not seen to end."""
        if not self.database.exists():
            return []
        rows = self.database.rows(
            "SELECT DISTINCT session, call, project, subject, root FROM change "
            "WHERE stage = 'open' AND time < ?",
            self._opened_ms,
        )
        return [Call(*row) for row in rows]


def _watch(text: str) -> Watch:
    started, roots, snapshots = json.loads(text)
    return Watch(started, roots, [(Repository(*scope), Snapshot(*was)) for scope, was in snapshots])
