"""A session's files in /tmp.

A contained command has a /tmp of its own, which passes from one of the session's commands to the
next. Of the real /tmp it gets copies of what the session itself wrote there.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from jevtui.projects import is_within
from jevtui.sandbox.folders import remove

ROOT = "/tmp"
MAX_SCRATCH_BYTES = 50_000_000
MAX_SCRATCH_FILES = 2_000
_REMEMBERED = 200


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._private, self._list = folder / "tmp", folder / "own-1.json"

    def _own(self) -> list[str]:
        try:
            return list(json.loads(self._list.read_text()))
        except (OSError, ValueError):
            return []

    def claim(self, paths: Iterable[str]) -> None:
        """Notes that the session is about to create these, or the folders that lead to them."""
        own = self._own()
        if new := [top for path in paths if (top := _first_missing(path)) and top not in own]:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._list.write_text(json.dumps(list(dict.fromkeys(own + new))[-_REMEMBERED:]))

    def can_lend(self, path: str) -> bool:
        if not is_within(path, ROOT):
            return False
        own = [each for each in self._own() if is_within(path, each)]
        return all(map(_is_small, own)) and (bool(own) or not os.path.lexists(path))

    def lend(self, tmp: Path, named: list[str]) -> list[str]:
        """Fills a run's /tmp, and returns the real paths that it mirrors."""
        try:
            self._private.rename(tmp)
        except FileNotFoundError:
            tmp.mkdir()
        lent, room = [], MAX_SCRATCH_BYTES
        for path in reversed(own := self._own()):
            is_nested = any(is_within(path, other) for other in own if other != path)
            if is_nested or os.path.realpath(path) != path:
                continue
            if not any(is_within(each, path) for each in named):
                # A script may use a file that the command line does not name.
                if not os.path.isfile(path) or os.path.getsize(path) > room // 10:
                    continue
                room -= os.path.getsize(path)
            with suppress(OSError):
                _copy_in(path, inside(tmp, path))
                lent.append(path)
        return lent

    def take_back(self, tmp: Path, not_kept: Iterable[str]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        tmp.chmod(0o700)
        for number, path in enumerate(not_kept):
            if (copy := inside(tmp, path)).parent.resolve() == copy.parent:
                try:
                    # To be removed with the run, which nobody waits for.
                    copy.rename(tmp.with_name(f"discarded-{number}"))
                except OSError:
                    remove(copy)
        try:
            tmp.rename(self._private)
        except OSError:
            # A parallel command has left files too.
            for entry in tmp.iterdir():
                with suppress(OSError):
                    remove(self._private / entry.name)
                    entry.rename(self._private / entry.name)
        os.utime(self._folder)

    def hand_over(self, path: str, leaving: Callable[[str], bool]) -> None:
        """Copies to the real /tmp what a contained command left there, for another to read."""
        copy = inside(self._private, path)
        if not (_first_missing(path) and copy.exists() and copy.resolve() == copy):
            return
        if not _is_small(str(copy)):
            return
        self.claim([path])
        for file in [copy, *copy.rglob("*")] if copy.is_dir() else [copy]:
            real = Path(ROOT, file.relative_to(self._private))
            # Without its mode, so that nothing here is a program.
            if file.is_file() and file.resolve() == file and not leaving(str(real)):
                real.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, real)


def inside(tmp: Path, path: str) -> Path:
    return tmp / os.path.relpath(path, ROOT)


def _first_missing(path: str) -> str | None:
    if not is_within(path, ROOT) or os.path.lexists(path):
        return None
    return _first_missing(os.path.dirname(path)) or path


def _is_small(path: str) -> bool:
    try:
        count, size = 0, os.lstat(path).st_size
        for folder, _, files in os.walk(path):
            count += len(files) + 1
            size += sum(os.lstat(f"{folder}/{name}").st_size for name in files)
            if count > MAX_SCRATCH_FILES:
                return False
    except FileNotFoundError:
        return True
    return size <= MAX_SCRATCH_BYTES


def _copy_in(path: str, copy: Path) -> None:
    for parent in reversed(copy.parents[: len(Path(path).parents) - 2]):
        # An earlier command may have left a link here, to send the copy elsewhere.
        if parent.is_symlink() or not parent.is_dir():
            remove(parent)
            parent.mkdir()
    remove(copy)
    if os.path.isdir(path):
        shutil.copytree(path, copy, symlinks=True)
    elif os.path.lexists(path):
        shutil.copy2(path, copy)
