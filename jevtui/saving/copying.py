"""Writes one save into the store."""

import json
import os
import shutil
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from jevtui.saving import upkeep
from jevtui.saving.contents import PIECE_BYTES, PieceWriter, read_version, real_folder
from jevtui.saving.database import Database, encode, key_of, storable
from jevtui.saving.history import written_in
from jevtui.saving.model import ABSENT, Call, CannotSave, Entry, Item, Scope, naming_the_cause
from jevtui.saving.outcome import Watch
from jevtui.saving.survey import Survey
from jevtui.text import file_size


class Saved(NamedTuple):
    """A change whose call has not been seen to end."""

    change: int
    entries: list[Entry]
    watch: Watch
    size: int


def check(database: Database, scope: Scope, limit: int) -> None:
    """Raise as `Copy.make` would, but save nothing."""
    with naming_the_cause():
        survey = Survey(_resolved(scope), partial(written_in, database), lambda *_: None)
        _check_room(database, sum(survey.to_copy.values()), limit)
        if unreadable := [path for path in survey.to_copy if not os.access(path, os.R_OK)]:
            raise CannotSave(f"{unreadable[0]} cannot be read")


class Copy:
    """A save under way. It gets its row when it first writes, so a small one writes only once."""

    def __init__(self, database: Database, call: Call, undoes: int | None) -> None:
        self._database, self._call, self._undoes = database, call, undoes
        self._started_ns = time.time_ns()
        self._change = 0

    def make(self, scope: Scope, limit: int) -> Saved:
        """It takes the place of any earlier save for the same unfinished call."""
        try:
            with naming_the_cause():
                saved, others = self._write(_resolved(scope), limit)
        except BaseException:
            with suppress(CannotSave):
                self._discard()
            raise
        for change in others:
            if change < saved.change:
                upkeep.remove(self._database, change)
        return saved

    def _write(self, scope: Scope, limit: int) -> tuple[Saved, list[int]]:
        database = self._database
        survey = Survey(scope, partial(written_in, database), self._pin)
        size = sum(survey.to_copy.values())
        _check_room(database, size, limit)
        writer, entries = PieceWriter(database, self._id), []
        for path, status in survey.found.items():
            version = survey.uncopied.get(path) or read_version(path, status, writer.keep)
            entries.append(Entry(Item(path), version, ABSENT))
        watch = Watch(self._started_ns, survey.roots, survey.snapshots)
        with database.at_once_if_few(len(entries)):
            others, change = database.open_changes(self._call), self._id()
            writer.flush()
            database.in_batches(
                "INSERT INTO entry VALUES (?, ?, ?, ?, ?, NULL, 0)",
                [(change, *key_of(entry.item), encode(entry.before)) for entry in entries],
            )
            database.rows(
                "UPDATE change SET stage = 'open', bytes = ?, watch = ? WHERE id = ?",
                *(size, json.dumps(watch), change),
            )
        return Saved(change, entries, watch, size), others

    def _id(self) -> int:
        if not self._change:
            [(self._change,)] = self._database.rows(
                "INSERT INTO change (time, session, call, project, subject, root, stage, undoes) "
                "VALUES (?, ?, ?, ?, ?, ?, 'saving', ?) RETURNING id",
                *(self._started_ns // 10**6, *map(storable, self._call), self._undoes),
            )
        return self._change

    def _pin(self, root: str, objects: set[str]) -> None:
        upkeep.pin(self._database, self._id(), root, objects)

    def _discard(self) -> None:
        # If its row was rolled back, another save may have been given the same id.
        if self._change and self._database.rows(
            "SELECT 1 FROM change WHERE id = ? AND time = ? AND session = ? AND call = ? "
            "AND stage = 'saving'",
            *(self._change, self._started_ns // 10**6, *map(storable, self._call[:2])),
        ):
            upkeep.remove(self._database, self._change)


def _check_room(database: Database, size: int, limit: int) -> None:
    if size > limit:
        raise CannotSave(
            f"it is too large to save ({file_size(size)}; the limit is {file_size(limit)})"
        )
    # A small save finds out by trying.
    if size >= PIECE_BYTES:
        folder = next(each for each in database.path.parents if each.exists())
        if size > (free := shutil.disk_usage(folder).free):
            raise CannotSave(f"the disk is full ({file_size(size)} needed, {file_size(free)} free)")


def _resolved(scope: Scope) -> Scope:
    """With no link before the last name, so that each file has one spelling."""
    folders: dict[str, str] = {}

    def resolve(path: str) -> str:
        folder, name = os.path.split(os.path.normpath(path))
        return os.path.join(real_folder(folder, folders), name)

    return scope._replace(
        paths=tuple(map(resolve, scope.paths)),
        shallow=tuple(map(resolve, scope.shallow)),
        repositories=tuple(r._replace(root=os.path.realpath(r.root)) for r in scope.repositories),
    )
