"""Carries a command's changes over to the real files.

The list is written down first, and every step can be repeated. So an engine that dies halfway
leaves a journal from which the next one finishes the job.
"""

import errno
import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from jevtui.sandbox.changes import Action, Change, fingerprint, has_same_content, look_at


class _Journal(BaseModel):
    format: Literal[1]
    changes: list[Change]


def apply(changes: list[Change], journal: Path) -> dict[str, str]:
    """Returns the paths that were left as they are, each with the reason."""
    draft = journal.with_suffix(".draft")
    draft.write_text(json.dumps({"format": 1, "changes": changes}))
    draft.replace(journal)
    return _Application(journal).carry_out(changes)


def resume(journal: Path) -> dict[str, str]:
    changes = _Journal.model_validate(json.loads(journal.read_text())).changes
    return _Application(journal).carry_out(changes)


class _Application:
    def __init__(self, journal: Path) -> None:
        # The same after a crash, so that a half-written copy is found again.
        self._draft_name = f".jevtui-{journal.parent.name}"
        self._checked: set[str] = set()
        # Set last, because a read-only folder takes no files.
        self._folder_modes: dict[str, int] = {}

    def carry_out(self, changes: list[Change]) -> dict[str, str]:
        left = {}
        for change in changes:
            try:
                self._open_folder(os.path.dirname(change.path))
                if change.is_folder:
                    self._change_folder(change)
                elif not self._change_file(change):
                    left[change.path] = "someone else changed it just then"
            except OSError as error:
                if change.action is not Action.DELETE or os.path.lexists(change.path):
                    left[change.path] = os.strerror(error.errno or errno.EIO).lower()
        for folder, mode in sorted(self._folder_modes.items(), reverse=True):
            with suppress(OSError):
                if not os.path.islink(folder):
                    os.chmod(folder, mode)
        return left

    def _open_folder(self, folder: str) -> None:
        if folder in self._checked:
            return
        # A link that has taken a folder's place would lead the change somewhere else.
        if os.path.realpath(folder) != folder:
            raise OSError(errno.ENOTDIR, folder)
        mode = stat.S_IMODE(os.stat(folder).st_mode)
        if not os.access(folder, os.W_OK | os.X_OK):
            os.chmod(folder, mode | 0o700)
            self._folder_modes.setdefault(folder, mode)
        self._checked.add(folder)

    def _change_folder(self, change: Change) -> None:
        if change.action is Action.DELETE:
            self._checked.discard(change.path)
            # It stays if it holds a file that is not the command's to delete.
            with suppress(OSError):
                os.rmdir(change.path)
                self._folder_modes.pop(change.path, None)
        else:
            os.makedirs(change.path, exist_ok=True)
            self._folder_modes[change.path] = change.mode

    def _change_file(self, change: Change) -> bool:
        found = look_at(change.path)
        is_as_read = fingerprint(found) == change.replaces
        if change.action is Action.DELETE:
            if found and is_as_read:
                os.unlink(change.path)
            return is_as_read or not found or stat.S_ISDIR(found.st_mode)
        if not os.path.lexists(change.source):
            return True
        if found and not is_as_read:
            return has_same_content(change.source, change.path)
        self._move(change)
        return True

    def _move(self, change: Change) -> None:
        source = change.source
        is_link = os.path.islink(source)
        if not is_link:
            _clear_overlay_marks(source)
            os.chmod(source, change.mode)
        try:
            os.replace(source, change.path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            draft = Path(change.path).with_name(self._draft_name)
            try:
                draft.unlink(missing_ok=True)
                if not is_link:
                    os.chmod(source, change.mode | 0o400)
                shutil.copy2(source, draft, follow_symlinks=False)
                if not is_link:
                    draft.chmod(change.mode)
                draft.replace(change.path)
            finally:
                draft.unlink(missing_ok=True)
            os.unlink(source)


def _clear_overlay_marks(file: str) -> None:
    for name in os.listxattr(file):
        if name.startswith("user.overlay."):
            os.chmod(file, 0o600)
            os.removexattr(file, name)
