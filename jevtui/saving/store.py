"""The saved changes. Every method blocks, may be called from any thread, and may raise CannotSave.

    with store.recording(call, Scope(paths=(...))):
        ...  # change those paths

is `save` before the work and `finish` after it.
"""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from jevtui.saving import upkeep
from jevtui.saving.contents import PIECE_BYTES, PieceWriter, digests_of, read_version
from jevtui.saving.database import Database, encode, key_of
from jevtui.saving.history import is_made_by, written_in
from jevtui.saving.model import (
    Call,
    CannotSave,
    Change,
    Item,
    Limits,
    Rebuilt,
    Repository,
    Scope,
    State,
    naming_the_cause,
)
from jevtui.saving.outcome import Watch, differences
from jevtui.saving.repository import Snapshot
from jevtui.saving.survey import Survey
from jevtui.saving.threads import start_thread
from jevtui.text import file_size

_COLUMNS = "id, time, session, call, project, subject, root, undoes, watch"
_ROW_BYTES = 1024
_UNTIDY_BYTES = 8 * 2**20


class Store:
    """A change is `saving` until it is all stored, then `open`, and `done` once its call ends."""

    def __init__(self, folder: Path, limits: Callable[[], Limits] = Limits) -> None:
        self.database = Database(folder)
        self._limits = limits
        self._opened_ms = time.time_ns() // 10**6
        self._finishing: dict[Future[None], str] = {}

    def close(self) -> None:
        wait(self.finishing())
        self.database.close()

    @contextmanager
    def recording(self, call: Call, scope: Scope) -> Iterator[int]:
        change = self.save(call, scope)
        try:
            yield change
        finally:
            self.finish(call, scope.rebuilt)

    def check(self, scope: Scope) -> None:
        """Raise as `save` would, but save nothing."""
        with naming_the_cause():
            survey = Survey(_resolved(scope), partial(written_in, self.database), lambda *_: None)
            self._check_room(sum(survey.to_copy.values()), self._limits().call_bytes)
            if unreadable := [path for path in survey.to_copy if not os.access(path, os.R_OK)]:
                raise CannotSave(f"{unreadable[0]} cannot be read")

    def save(self, call: Call, scope: Scope, *, undoes: int | None = None) -> int:
        """Save the scope as it is now, in place of any earlier save for this unfinished call."""
        draft = _Draft(self.database, call, undoes)
        try:
            with naming_the_cause():
                earlier = self._copy(draft, _resolved(scope))
        except BaseException:
            with suppress(CannotSave):
                draft.discard()
            raise
        for change in earlier:
            if change < draft.id():
                upkeep.remove(self.database, change)
        return draft.id()

    def _copy(self, draft: "_Draft", scope: Scope) -> list[int]:
        """Returns the call's other open changes."""
        limits = self._limits()
        survey = Survey(scope, partial(written_in, self.database), draft.pin)
        size = sum(survey.to_copy.values())
        self._check_room(size, limits.call_bytes if draft.undoes is None else limits.store_bytes)
        writer = PieceWriter(self.database, draft.id)
        rows = []
        for path, status in survey.found.items():
            version = survey.uncopied.get(path) or read_version(path, status, writer.keep)
            rows.append((*key_of(Item(path)), encode(version)))
        watch = json.dumps(Watch(draft.started_ns, survey.roots, survey.snapshots))
        with self.database.at_once_if_few(len(rows)):
            earlier, change = self._open_changes(draft.call), draft.id()
            writer.flush()
            self.database.in_batches(
                "INSERT INTO entry VALUES (?, ?, ?, ?, ?, NULL, 0)", [(change, *r) for r in rows]
            )
            self.database.rows(
                "UPDATE change SET stage = 'open', bytes = ?, watch = ? WHERE id = ?",
                *(size, watch, change),
            )
            self.database.added_bytes += _ROW_BYTES * (len(rows) + 1) + len(watch)
        return earlier

    def _check_room(self, size: int, limit: int) -> None:
        if size > (limit := min(limit, self._limits().store_bytes)):
            raise CannotSave(
                f"it is too large to save ({file_size(size)}; the limit is {file_size(limit)})"
            )
        # A small save finds out by trying.
        if size < PIECE_BYTES:
            return
        folder = next(each for each in self.database.path.parents if each.exists())
        if size > (free := shutil.disk_usage(folder).free):
            raise CannotSave(f"the disk is full ({file_size(size)} needed, {file_size(free)} free)")

    def finish(self, call: Call, rebuilt: Callable[[str], Rebuilt] = lambda _: Rebuilt.NO) -> None:
        """The call has ended: keep what it really changed, and let go of the rest."""
        for change in self._open_changes(call):
            self._finish(change, rebuilt)

    def finish_soon(self, call: Call, rebuilt: Callable[[str], Rebuilt]) -> Future[None]:
        """Start `finish` in a thread. Whatever reads the store's history waits for it."""
        finishing = start_thread(self.finish, call, rebuilt)
        self._finishing[finishing] = call.tree
        finishing.add_done_callback(self._finishing.pop)
        return finishing

    def finishing(self, tree: str | None = None) -> list[Future[None]]:
        """What `finish_soon` has under way, for one session and its subagents or for all."""
        return [each for each, owner in self._finishing.copy().items() if tree in (None, owner)]

    def _finish(self, change: int, rebuilt: Callable[[str], Rebuilt]) -> None:
        query = "SELECT watch, bytes FROM change WHERE id = ? AND watch NOTNULL"
        if not (rows := self.database.rows(query, change)):
            return
        [(text, saved_bytes)] = rows
        watch, writer = _watch(text), PieceWriter(self.database, lambda: change)
        saved = self.database.entries(change, is_open=True)
        with naming_the_cause():
            entries = differences(saved, watch, rebuilt, writer.keep)
        if all(entry.before.state is State.SKIPPED for entry in entries):
            upkeep.remove(self.database, change)
            return
        size = sum(e.before.size for e in entries if e.before.state is State.FILE)
        used = {digest for e in entries for side in e[1:3] for digest in digests_of(side)}
        with self.database.at_once_if_few(len(saved) + len(entries), saved_bytes):
            writer.flush()
            self.database.in_batches(
                "INSERT OR REPLACE INTO entry VALUES (?, ?, ?, ?, ?, ?, 0)",
                [(change, *key_of(e.item), encode(e.before), encode(e.after)) for e in entries],
            )
            self.database.rows(
                "UPDATE change SET stage = 'done', watch = NULL, bytes = ? WHERE id = ?",
                *(size, change),
            )
            self.database.added_bytes += _ROW_BYTES * len(entries)
            if {entry.item for entry in saved} - {entry.item for entry in entries}:
                self.database.delete_entries(change, only_unchanged=True)
                upkeep.release_pieces(self.database, change, but=used)
        if watch.snapshots:
            upkeep.keep_needed_pins(self.database, change, entries, watch)

    def is_made_by(self, tree: str, path: str) -> bool:
        """Whether a session made all that is at the path, and nobody else has changed it since."""
        wait(self.finishing(tree))
        return is_made_by(self.database, tree, path)

    def save_again(self, call: Call, rebuilt: Callable[[str], Rebuilt]) -> None:
        """Save what an unfinished save covers as it is now, with no plan to go by."""
        for change in self._open_changes(call)[-1:]:
            [(text,)] = self.database.rows("SELECT watch FROM change WHERE id = ?", change)
            watch, entries = _watch(text), self.database.entries(change, is_open=True)
            files = [e.item.path for e in entries if e.before.state in (State.FILE, State.BLOB)]
            folders = [e.item.path for e in entries if e.before.state is State.FOLDER]
            repositories = tuple(repository for repository, _ in watch.snapshots)
            self.save(call, Scope((*watch.roots, *files), tuple(folders), repositories, rebuilt))

    def forget(self, call: Call) -> None:
        """The call was refused, so what was saved for it is not needed."""
        for change in self._open_changes(call):
            upkeep.remove(self.database, change)

    @property
    def is_untidy(self) -> bool:
        """Whether enough has been added since `tidy` for it to be worth running again."""
        return self.database.added_bytes > min(self._limits().store_bytes // 100, _UNTIDY_BYTES)

    def tidy(self) -> None:
        """Bring the store within its limits, and clear up after a crash."""
        wait(self.finishing())
        self.database.added_bytes = 0
        if self.database.path.exists():
            for change in upkeep.abandoned(self.database):
                self._finish(change, lambda _: Rebuilt.NO)
            upkeep.trim(self.database, self._limits(), self._opened_ms)

    def changes(self, *, limit: int = -1, most_entries: int = -1) -> Iterator[Change]:
        """Newest first, with those that were undone, and without calls that changed nothing."""
        return self._select("1 ORDER BY id DESC LIMIT ?", limit, most_entries=most_entries)

    def change(self, change: int) -> Change | None:
        return next(self._select("id = ?", change), None)

    def change_of(self, session: str, call: str) -> Change | None:
        return next(self._select("session = ? AND call = ? ORDER BY id DESC", session, call), None)

    def _select(self, condition: str, *values: object, most_entries: int = -1) -> Iterator[Change]:
        wait(self.finishing())
        if not self.database.path.exists():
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
                    entries = differences(entries, _watch(watch), lambda _: Rebuilt.NO, None)
            if any(entry.before.state is not State.SKIPPED for entry in entries):
                yield Change(change, when, Call(*call), entries, not watch, undoes, more)

    def _open_changes(self, call: Call) -> list[int]:
        """The subject tells apart the calls of a script, which share its id."""
        if not self.database.path.exists():
            return []
        rows = self.database.rows(
            "SELECT id FROM change INDEXED BY change_call "
            "WHERE session = ? AND call = ? AND subject = ? AND stage = 'open'",
            *map(_storable, (call.session, call.id, call.subject)),
        )
        return [row[0] for row in rows]

    def left_open(self) -> list[Call]:
        """The calls that were saved before the store was opened, and were not seen to end."""
        if not self.database.path.exists():
            return []
        rows = self.database.rows(
            "SELECT DISTINCT session, call, project, subject, root FROM change "
            "WHERE stage = 'open' AND time < ?",
            self._opened_ms,
        )
        return [Call(*row) for row in rows]


class _Draft:
    """A save under way. It gets its row when it first writes, so a small one writes only once."""

    def __init__(self, database: Database, call: Call, undoes: int | None) -> None:
        self._database, self.call, self.undoes = database, call, undoes
        self.started_ns = time.time_ns()
        self._id = 0

    def id(self) -> int:
        if not self._id:
            [(self._id,)] = self._database.rows(
                "INSERT INTO change (time, session, call, project, subject, root, stage, undoes) "
                "VALUES (?, ?, ?, ?, ?, ?, 'saving', ?) RETURNING id",
                *(self.started_ns // 10**6, *map(_storable, self.call), self.undoes),
            )
        return self._id

    def pin(self, root: str, objects: set[str]) -> None:
        upkeep.pin(self._database, self.id(), root, objects)

    def discard(self) -> None:
        # If its row was rolled back, another save may have been given the same id.
        if self._id and self._database.rows(
            "SELECT 1 FROM change WHERE id = ? AND time = ? AND session = ? AND call = ? "
            "AND stage = 'saving'",
            *(self._id, self.started_ns // 10**6, *map(_storable, self.call[:2])),
        ):
            upkeep.remove(self._database, self._id)


def _resolved(scope: Scope) -> Scope:
    """With no link before the last name, so that each file has one spelling."""
    folders: dict[str, str] = {}

    def resolve(path: str) -> str:
        folder, name = os.path.split(os.path.normpath(path))
        if folder not in folders:
            folders[folder] = os.path.realpath(folder)
        return os.path.join(folders[folder], name)

    return scope._replace(
        paths=tuple(map(resolve, scope.paths)),
        shallow=tuple(map(resolve, scope.shallow)),
        repositories=tuple(r._replace(root=os.path.realpath(r.root)) for r in scope.repositories),
    )


def _watch(text: str) -> Watch:
    started, roots, snapshots = json.loads(text)
    return Watch(started, roots, [(Repository(*scope), Snapshot(*was)) for scope, was in snapshots])


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
