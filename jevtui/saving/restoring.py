"""Puts saved versions of files back on the disk, each file whole or not at all."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.saving.contents import PIECE_BYTES, blob_of, is_file, is_folder, look, pieces_of
from jevtui.saving.database import Database
from jevtui.saving.git import Git
from jevtui.saving.model import State, Version
from jevtui.saving.outcome import look_directly

# A fixed name, so that an undo that was cut off leaves nothing behind once it is run again.
DRAFT = ".jevtui-undo"


def restore_files(database: Database, wanted: dict[str, Version]) -> dict[str, str]:
    """Restore all that can be, and return the cause for each path that could not."""
    failures: dict[str, str] = {}

    def attempt(step: Callable[[str, Version], None], path: str) -> None:
        try:
            step(path, wanted[path])
        except (OSError, JevtuiError) as error:
            failures.setdefault(path, getattr(error, "strerror", None) or str(error))

    paths = sorted(wanted)
    with _checked_out(database.path.parent, wanted) as copies:
        for path in reversed(paths):
            attempt(_remove_if_new, path)
        for path in paths:
            attempt(partial(_put, database, copies), path)
    # Last and innermost first, because a folder's mode may forbid writing in it.
    for path in reversed(paths):
        if wanted[path].state is State.FOLDER and path not in failures:
            attempt(_set_attributes, path)
    return failures


def _remove_if_new(path: str, version: Version) -> None:
    if version.state is not State.ABSENT or not (status := look_directly(path, {})):
        return
    with _writable(os.path.dirname(path)):
        if not is_folder(status):
            os.unlink(path)
        # What has been put in a folder since is not this change's to take.
        elif not os.listdir(path):
            os.rmdir(path)


def _put(database: Database, copies: dict[str, Path], path: str, version: Version) -> None:
    if version.state is State.ABSENT:
        return
    folder = os.path.dirname(path)
    if os.path.realpath(folder) != folder:
        raise JevtuiError("a folder above it is now a link")
    os.makedirs(folder, exist_ok=True)
    status, draft = look(path), os.path.join(folder, DRAFT)
    with _writable(folder):
        if version.state is State.FOLDER:
            if status and not is_folder(status):
                os.unlink(path)
            os.makedirs(path, mode=0o700, exist_ok=True)
            return
        Path(draft).unlink(missing_ok=True)
        try:
            _write_draft(draft, database, copies.get(path), _with_mode(version, status))
            if is_folder(status):
                shutil.rmtree(path)
            if status and is_file(status) and status.st_nlink > 1 and is_file(look(draft)):
                # A new file would leave the other hard links with the call's content.
                shutil.copy(draft, path)
            else:
                os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _with_mode(version: Version, current: os.stat_result | None) -> Version:
    """Git keeps only whether a file is executable. The rest is taken from the file there now."""
    if version.state is not State.BLOB or not stat.S_ISREG(version.mode):
        return version
    if current and is_file(current) and not (current.st_mode ^ version.mode) & stat.S_IXUSR:
        return version._replace(mode=stat.S_IMODE(current.st_mode))
    return version


def _write_draft(draft: str, database: Database, copy: Path | None, version: Version) -> None:
    if version.state is State.LINK:
        os.symlink(version.data, os.fsencode(draft))
    elif copy and copy.is_symlink():
        os.symlink(copy.readlink(), draft)
    else:
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.writelines(
                pieces_of(database, version)
                if version.state is State.FILE
                else _blob(copy, version)
            )
    _set_attributes(draft, version)


def _blob(copy: Path | None, version: Version) -> Iterator[bytes]:
    if copy and version.size in (-1, copy.stat().st_size):
        with copy.open("rb") as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")
    else:
        # The file was the blob itself, which a checkout would convert.
        blob, root = blob_of(version)
        yield Git(root).run("cat-file", "blob", blob)


def _set_attributes(path: str, version: Version) -> None:
    with suppress(PermissionError):
        os.lchown(path, version.user, version.group)
    if not os.path.islink(path):
        os.chmod(path, stat.S_IMODE(version.mode))


@contextmanager
def _writable(folder: str) -> Iterator[None]:
    if os.access(folder, os.W_OK):
        yield
        return
    mode = os.stat(folder).st_mode
    os.chmod(folder, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        os.chmod(folder, mode)


@contextmanager
def _checked_out(parent: Path, wanted: dict[str, Version]) -> Iterator[dict[str, Path]]:
    """The files that git has, as it would write them: with their line endings and filters."""
    by_root: dict[str, list[str]] = {}
    for path, version in wanted.items():
        if version.state is State.BLOB:
            by_root.setdefault(blob_of(version)[1], []).append(path)
    for stale in parent.glob("undo-*"):
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix="undo-") as scratch:
        copies: dict[str, Path] = {}
        for number, (root, paths) in enumerate(by_root.items()):
            names = {path: path[len(root) + 1 :] for path in paths}
            feed = "".join(
                f"{120000 if stat.S_ISLNK(wanted[path].mode) else 100644} "
                f"{blob_of(wanted[path])[0]}\t{name}\0"
                for path, name in names.items()
            )
            run = partial(Git(root).run, variables={"GIT_INDEX_FILE": f"{scratch}/{number}.index"})
            # Each file that is not checked out is then tried alone, and fails with its cause.
            with suppress(JevtuiError):
                run("update-index", "-z", "--index-info", feed=feed)
                run("checkout-index", "--all", f"--prefix={scratch}/{number}/")
                copies |= {path: Path(scratch, str(number), names[path]) for path in paths}
        yield copies
