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
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from jevtui.saving import upkeep
from jevtui.saving.contents import PieceWriter, digests_of, read_version
from jevtui.saving.database import Database, encode, key_of
from jevtui.saving.history import written_in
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
from jevtui.text import file_size

_COLUMNS = "id, time, session, call, project, subject, root, undoes, watch"


class Store:
    """A change is `saving` until it is all stored, then `open`, and `done` once its call ends."""

    def __init__(self, folder: Path, limits: Callable[[], Limits] = Limits) -> None:
        self.database = Database(folder)
        self._limits = limits
        self._opened_ms = time.time_ns() // 10**6

    def close(self) -> None:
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
        started = time.time_ns()
        [(change,)] = self.database.rows(
            "INSERT INTO change (time, session, call, project, subject, root, stage, undoes) "
            "VALUES (?, ?, ?, ?, ?, ?, 'saving', ?) RETURNING id",
            *(started // 10**6, *map(_storable, call), undoes),
        )
        try:
            with naming_the_cause():
                self._copy(change, _resolved(scope), started, is_undo=undoes is not None)
        except BaseException:
            with suppress(CannotSave):
                upkeep.remove(self.database, change)
            raise
        for earlier in self._open_changes(call):
            if earlier < change:
                upkeep.remove(self.database, earlier)
        return int(change)

    def _copy(self, change: int, scope: Scope, started: int, *, is_undo: bool) -> None:
        limits, pin = self._limits(), partial(upkeep.pin, self.database, change)
        survey = Survey(scope, partial(written_in, self.database), pin)
        size = sum(survey.to_copy.values())
        self._check_room(size, limits.store_bytes if is_undo else limits.call_bytes)
        writer = PieceWriter(self.database, change)
        rows = []
        for path, status in survey.found.items():
            version = survey.uncopied.get(path) or read_version(path, status, writer.keep)
            rows.append((change, *key_of(Item(path)), encode(version)))
        writer.flush()
        self.database.in_batches("INSERT INTO entry VALUES (?, ?, ?, ?, ?, NULL, 0)", rows)
        self.database.rows(
            "UPDATE change SET stage = 'open', bytes = ?, watch = ? WHERE id = ?",
            *(size, json.dumps(Watch(started, survey.roots, survey.snapshots)), change),
        )

    def _check_room(self, size: int, limit: int) -> None:
        if size > (limit := min(limit, self._limits().store_bytes)):
            raise CannotSave(
                f"it is too large to save ({file_size(size)}; the limit is {file_size(limit)})"
            )
        folder = next(each for each in self.database.path.parents if each.exists())
        if size > (free := shutil.disk_usage(folder).free):
            raise CannotSave(f"the disk is full ({file_size(size)} needed, {file_size(free)} free)")

    def finish(self, call: Call, rebuilt: Callable[[str], Rebuilt] = lambda _: Rebuilt.NO) -> None:
        """The call has ended: keep what it really changed, and let go of the rest."""
        for change in self._open_changes(call):
            self._finish(change, rebuilt)

    def _finish(self, change: int, rebuilt: Callable[[str], Rebuilt]) -> None:
        rows = self.database.rows("SELECT watch FROM change WHERE id = ? AND watch NOTNULL", change)
        if not rows:
            return
        watch, writer = _watch(rows[0][0]), PieceWriter(self.database, change)
        with naming_the_cause():
            entries = differences(
                self.database.entries(change, is_open=True), watch, rebuilt, writer.keep
            )
        if all(entry.before.state is State.SKIPPED for entry in entries):
            upkeep.remove(self.database, change)
            return
        writer.flush()
        self.database.in_batches(
            "INSERT OR REPLACE INTO entry VALUES (?, ?, ?, ?, ?, ?, 0)",
            [(change, *key_of(e.item), encode(e.before), encode(e.after)) for e in entries],
        )
        size = sum(e.before.size for e in entries if e.before.state is State.FILE)
        self.database.rows(
            "UPDATE change SET stage = 'done', watch = NULL, bytes = ? WHERE id = ?", size, change
        )
        self.database.delete_entries(change, only_unchanged=True)
        used = {digest for e in entries for side in e[1:3] for digest in digests_of(side)}
        upkeep.release_pieces(self.database, change, but=used)
        if watch.snapshots:
            upkeep.keep_needed_pins(self.database, change, entries, watch)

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

    def tidy(self) -> None:
        """Bring the store within its limits, and clear up after a crash."""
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

    def unfinished(self, session: str, call_id: str) -> list[Call]:
        if not self.database.path.exists():
            return []
        rows = self.database.rows(
            "SELECT session, call, project, subject, root FROM change INDEXED BY change_call "
            "WHERE session = ? AND call = ? AND stage = 'open'",
            *map(_storable, (session, call_id)),
        )
        return [Call(*row) for row in rows]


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
