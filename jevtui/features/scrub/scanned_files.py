"""Scans files for their secret values, and again only when they change. Values stay in memory."""

import os
import stat
import threading
from collections.abc import Iterable
from dataclasses import replace

from cachetools import LRUCache

from jevtui.features.scrub.allowance import spend
from jevtui.features.scrub.shown_files import MAX_SCANNED_FILE_BYTES, repository_of
from jevtui.secrets.file_values import NO_VALUES, FileValues, values_of
from jevtui.secrets.names import is_example, is_secret_path

# For one result.
MAX_SCANNED_BYTES = 64_000_000
_CACHE_SIZE = 32_000_000
_FILES_WITH_REMOVALS = 200

_Version = tuple[int, ...]
_Entry = tuple[_Version, FileValues]


def _size(entry: _Entry) -> int:
    return min(_CACHE_SIZE, 500 + len(entry[1].rest) + 100 * len(entry[1].pieces))


class ScannedFiles:
    def __init__(self) -> None:
        self._cache = LRUCache[tuple[str, str, bool], _Entry](_CACHE_SIZE, _size)
        self._removed = LRUCache[str, FileValues](_FILES_WITH_REMOVALS)
        self._lock = threading.Lock()

    def keep_removed(self, path: str, values: Iterable[str]) -> None:
        """An edit takes these out of the file. They stay its own, for the next to put back."""
        path = os.path.realpath(path)
        with self._lock:
            labels = self._removed.get(path, NO_VALUES).labels | dict.fromkeys(values, "secret")
            self._removed[path] = replace(NO_VALUES, labels=labels)

    def values_in(
        self, paths: Iterable[str], workspace: str, *, every_value: bool = False
    ) -> list[FileValues]:
        """`every_value`: in a secret file all values count, whatever they look like."""
        root, room, found = repository_of(workspace), MAX_SCANNED_BYTES, []
        for path in dict.fromkeys(map(os.path.normpath, paths)):
            try:
                status = os.stat(path)
            except (OSError, ValueError):
                continue
            if stat.S_ISREG(status.st_mode) and status.st_size <= min(MAX_SCANNED_FILE_BYTES, room):
                room -= status.st_size
                version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                found.append(self._scan(path, version, root, every_value))
                if self._removed:
                    with self._lock:
                        found.append(self._removed.get(os.path.realpath(path), NO_VALUES))
        return [values for values in found if values is not NO_VALUES]

    def _scan(self, path: str, version: _Version, root: str, every_value: bool) -> FileValues:
        every_value = every_value and is_secret_path(os.path.realpath(path))
        key = path, root, every_value
        with self._lock:
            scanned, values = self._cache.get(key, ((), NO_VALUES))
        if scanned != version:
            # Outside the project, the folders above a file say nothing about what it is.
            name = path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else ""
            values = values_of(
                read_text(path),
                is_example=is_example(name),
                earlier=values,
                every_value=every_value,
            )
            with self._lock:
                self._cache[key] = version, values
        # A view is searched for each of them.
        spend(len(values.pieces) + len(values.rest))
        return values


# One for the process, so that results, edits, cards and the judge all know the same values.
scanned_files = ScannedFiles()


def read_text(path: str) -> str:
    """Empty if it is no file that can be read."""
    try:
        if os.path.isfile(path):
            spend(os.path.getsize(path))
            with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
                return file.read(MAX_SCANNED_FILE_BYTES)
    except OSError:
        pass
    return ""
