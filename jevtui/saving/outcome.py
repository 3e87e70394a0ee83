"""Compares the disk with what was saved, to find what a call really changed."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from jevtui.saving.contents import (
    PIECE_BYTES,
    Keep,
    described,
    is_file,
    is_folder,
    look,
    matches,
    read_version,
    real_folder,
)
from jevtui.saving.git import Git, GitFailed
from jevtui.saving.model import ABSENT, Area, Entry, Item, Rebuilt, Repository, State, Version
from jevtui.saving.repository import Snapshot, compare
from jevtui.saving.survey import MAX_SAVED_FILES, children

# What a call leaves is kept only to show a diff, and read only to notice a later change.
_KEPT_BYTES, _READ_BYTES = 16 * 2**20, 128 * 2**20
# A file's time comes from a clock that lags the real one by a tick.
_CLOCK_TICK_NS = 20 * 10**6
# This much is compared in less time than it takes to hand the work to a thread and back.
_QUICK_FILES, _QUICK_BYTES = 20, 256 * 2**10


class Watch(NamedTuple):
    """Where to look, besides at the saved paths. It is stored as JSON until the call ends."""

    started_ns: int
    roots: list[str]
    snapshots: list[tuple[Repository, Snapshot]]


def differences(
    saved: list[Entry], watch: Watch, rebuilt: Callable[[str], Rebuilt], keep: Keep | None
) -> list[Entry]:
    before = {entry.item.path: entry.before for entry in saved}
    entries: dict[Item, Entry] = {}
    in_git: dict[str, Version] = {}
    for scope, snapshot in watch.snapshots:
        # The call may have removed the repository. The files that were copied still count.
        with suppress(GitFailed):
            values, then, now = compare(Git(scope.root), scope, snapshot)
            entries |= {entry.item: entry for entry in values}
            in_git |= now
            before = {p: v for p, v in then.items() if _is_touched(p, watch)} | before
    _add_new_paths(before, watch.roots, rebuilt)
    reader = _Reader(keep)
    real_folders: dict[str, str] = {}
    for path, version in before.items():
        status = look_directly(path, real_folders)
        # A file that can no longer be read has changed.
        with suppress(OSError):
            if matches(path, status, version):
                continue
        after = in_git[path] if status and path in in_git else reader.read(path, status)
        entries[Item(path)] = Entry(Item(path), version, after)
    return sorted(entries.values())


def is_quick_to_compare(saved: list[Entry], watch: Watch) -> bool:
    if watch.snapshots or len(saved) > _QUICK_FILES:
        return False
    found = {entry.item.path: look(entry.item.path) for entry in saved}
    size = sum(status.st_size for status in found.values() if status)
    return size <= _QUICK_BYTES and not any(is_folder(found.get(root)) for root in watch.roots)


def marking_later_changes(entries: list[Entry], ended_ns: int) -> list[Entry]:
    """What a call left is not known for a file that changed between its end and the comparison."""

    def marked(entry: Entry) -> Entry:
        if entry.item.area is Area.FILE and entry.after.state in (State.FILE, State.BLOB):
            status = look(entry.item.path)
            if status and ended_ns < status.st_ctime_ns <= time.time_ns():
                return entry._replace(after=Version(State.SKIPPED))
        return entry

    return list(map(marked, entries))


def look_directly(path: str, real_folders: dict[str, str]) -> os.stat_result | None:
    """What is reached through a link that has taken a folder's place is not at this path."""
    folder = os.path.dirname(path)
    try:
        return look(path) if real_folder(folder, real_folders) == folder else None
    except PermissionError:
        return None


def _is_touched(path: str, watch: Watch) -> bool:
    """Git also reports files that were only added to its index, or that it no longer ignores."""
    status = look(path)
    return status is None or status.st_ctime_ns > watch.started_ns - _CLOCK_TICK_NS


def _add_new_paths(
    before: dict[str, Version], roots: list[str], rebuilt: Callable[[str], Rebuilt]
) -> None:
    waiting, entered = list(roots), set()
    while waiting and len(before) <= MAX_SAVED_FILES:
        path = waiting.pop()
        was = before.setdefault(path, ABSENT).state
        if was is State.SKIPPED or (was is State.ABSENT and rebuilt(path) is Rebuilt.YES):
            continue
        with suppress(OSError):
            if path not in entered and is_folder(look(path)):
                entered.add(path)
                waiting += children(path)


class _Reader:
    def __init__(self, keep: Keep | None) -> None:
        self._keep = keep
        self._kept = self._read = 0

    def read(self, path: str, status: os.stat_result | None) -> Version:
        size = status.st_size if status and is_file(status) else 0
        is_kept = size <= PIECE_BYTES and self._kept + size <= _KEPT_BYTES
        with suppress(OSError):
            if self._read + size <= _READ_BYTES:
                self._read += size
                self._kept += size if is_kept else 0
                return read_version(path, status, self._keep if is_kept else None)
        return described(State.SKIPPED, status) if status else ABSENT
