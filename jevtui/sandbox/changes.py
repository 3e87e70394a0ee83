"""Reads what a command changed from its overlay, with no scan of the project."""

import filecmp
import os
import stat
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

# Not the change time, which also moves when another link to the file is replaced.
Fingerprint = tuple[int, int, int, int]


class Action(StrEnum):
    CREATE = "create"
    EDIT = "edit"
    DELETE = "delete"


class Change(NamedTuple):
    action: Action
    path: str
    is_folder: bool = False
    # The new version, in the overlay.
    source: str = ""
    mode: int = 0
    # What was at `path` when the change was read.
    replaces: Fingerprint | None = None
    # Someone else changed that while the command ran.
    is_contested: bool = False


def fingerprint(found: os.stat_result | None) -> Fingerprint | None:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns, found.st_mode)


def look_at(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def has_same_content(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        both_are = os.path.islink(one) and os.path.islink(other)
        return both_are and os.readlink(one) == os.readlink(other)
    try:
        return filecmp.cmp(one, other, shallow=False)
    except PermissionError:
        return False


class Comparison:
    """Gives changes in an order in which they can be applied."""

    def __init__(self, started_ns: int) -> None:
        self._started_ns = started_ns
        # Reading a folder can mean unlocking it, and it may be read twice.
        self._modes: dict[str, int] = {}

    def of_overlay(self, upper: str, real: str) -> Iterator[Change]:
        os.chmod(upper, 0o700)
        return self._of_entries(upper, real, exists=True, is_whole=False)

    def of_copy(self, copy: str, real: str) -> Iterator[Change]:
        """For a full copy, in which a missing file is a deleted one."""
        return self._of_entry(copy, real, look_at(real), is_whole=True)

    def _of_entries(self, source: str, path: str, exists: bool, is_whole: bool) -> Iterator[Change]:
        names = set(os.listdir(source))
        if exists and is_whole:
            names.update(os.listdir(path))
        for name in sorted(names):
            old = look_at(f"{path}/{name}") if exists else None
            yield from self._of_entry(f"{source}/{name}", f"{path}/{name}", old, is_whole)

    def _of_entry(
        self, source: str, path: str, old: os.stat_result | None, is_whole: bool
    ) -> Iterator[Change]:
        new = look_at(source)
        kind = new and stat.S_IFMT(new.st_mode)
        # An overlay marks a deletion with a device. A socket or a pipe is of no use afterwards.
        if not new or kind not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
            if old and (not new or kind == stat.S_IFCHR):
                yield from self._deletions(path, old, spares_newer=True)
            return
        is_folder = kind == stat.S_IFDIR
        if old and is_folder != stat.S_ISDIR(old.st_mode):
            yield from self._deletions(path, old, spares_newer=False)
            old = None
        action = Action.EDIT if old else Action.CREATE
        mode = stat.S_IMODE(new.st_mode)
        if is_folder:
            mode = self._modes.setdefault(source, mode)
            if mode & 0o700 != 0o700:
                os.chmod(source, mode | 0o700)
            if not old or mode != stat.S_IMODE(old.st_mode):
                yield Change(action, path, True, source, mode)
            is_whole = is_whole or "user.overlay.opaque" in os.listxattr(source)
            yield from self._of_entries(source, path, bool(old), is_whole)
            return
        is_newer = bool(old and self._is_newer(old))
        # A file that was only opened for writing is copied too. One that was touched is changed.
        is_alike = old and (old.st_mode, old.st_size) == (new.st_mode, new.st_size)
        may_be_same = old and is_alike and (is_newer or old.st_mtime_ns == new.st_mtime_ns)
        if not (may_be_same and has_same_content(source, path)):
            yield Change(action, path, False, source, mode & 0o777, fingerprint(old), is_newer)

    def _deletions(self, path: str, old: os.stat_result, spares_newer: bool) -> Iterator[Change]:
        """A file that was saved meanwhile stays, as if that had happened just afterwards."""
        if not stat.S_ISDIR(old.st_mode):
            is_newer = self._is_newer(old)
            if not (is_newer and spares_newer):
                yield Change(Action.DELETE, path, replaces=fingerprint(old), is_contested=is_newer)
            return
        names = sorted(os.listdir(path))
        for name in names:
            if child := look_at(f"{path}/{name}"):
                yield from self._deletions(f"{path}/{name}", child, spares_newer)
        if names or not (spares_newer and self._is_newer(old)):
            yield Change(Action.DELETE, path, is_folder=True)

    def _is_newer(self, old: os.stat_result) -> bool:
        return old.st_ctime_ns > self._started_ns
