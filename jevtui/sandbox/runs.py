"""One contained command, from its launcher to its changes. All of its state is in its folder."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, JsonValue

from jevtui.projects import is_within
from jevtui.sandbox import applying, scratch
from jevtui.sandbox.changes import Change, Comparison
from jevtui.sandbox.folders import remove
from jevtui.sandbox.scratch import Scratch
from jevtui.sandbox.view import Access, Backend, View

_RECORD, _JOURNAL = "run.json", "journal.json"


class Record(BaseModel):
    format: Literal[1] = 1
    project: str
    started_ns: int
    scratch: Path
    # The real paths in /tmp that the run has copies of.
    lent: list[str]
    # Made by the sandbox, not by the command.
    mount_points: list[str]
    # The caller's own, to know the run by after a restart.
    label: Mapping[str, JsonValue]


class Run:
    def __init__(self, folder: Path, record: Record, backend: Backend) -> None:
        self.folder, self.record, self._backend = folder, record, backend
        self._comparison = Comparison(record.started_ns)
        self._held: int | None = None

    @classmethod
    def load(cls, folder: Path, backend: Backend) -> Self | None:
        try:
            record = Record.model_validate(json.loads((folder / _RECORD).read_text()))
        except (OSError, ValueError):
            return None
        return cls(folder, record, backend)

    def write_launcher(self, shell: str) -> Path:
        """It can be started at once, and waits until `furnishing` has ended."""
        launcher, self._gate = self._backend.write_launcher(self.folder, shell)
        return launcher

    @contextmanager
    def furnishing(self) -> Iterator[None]:
        """Unless `write_view` succeeds in here, the launcher runs nothing."""
        try:
            yield
        finally:
            os.close(self._gate)

    def write_view(self, view: View) -> None:
        (self.folder / "work").mkdir()
        (self.folder / "upper").mkdir()
        (self.folder / "upper").chmod(os.stat(self.record.project).st_mode & 0o7777)
        self.record.mount_points = [m.path for m in view.mounts if m.access is not Access.LINK]
        (self.folder / _RECORD).write_text(json.dumps(self.record.model_dump(mode="json")))
        self._backend.write_view(self.folder, view)

    @property
    def age_seconds(self) -> float:
        return (time.time_ns() - self.record.started_ns) / 1e9

    @property
    def has_started(self) -> bool:
        return self._backend.has_started(self.folder)

    def put_off_teardown(self) -> None:
        """Until `remove`, so that neither the command's end nor its changes wait for it."""
        if self._held is None:
            self._held = self._backend.hold(self.folder)

    @property
    def is_running(self) -> bool:
        return self._backend.is_running(self.folder)

    @property
    def ran_to_its_end(self) -> bool:
        return self._backend.ran_to_its_end(self.folder)

    def changes(self) -> list[Change]:
        """Against the real files as they are now. The command must have ended."""
        record, tmp = self.record, self.folder / "tmp"
        changes = list(self._comparison.of_overlay(f"{self.folder}/upper", record.project))
        for path in record.lent:
            copy = scratch.inside(tmp, path)
            if copy.parent.resolve() == copy.parent:
                changes += self._comparison.of_copy(str(copy), path)
        mount_points = set(record.mount_points)
        return [change for change in changes if change.path not in mount_points]

    def apply(self, changes: list[Change]) -> dict[str, str]:
        """Returns the paths that were left as they are, each with the reason."""
        return applying.apply(changes, self.folder / _JOURNAL) if changes else {}

    @property
    def is_half_applied(self) -> bool:
        return (self.folder / _JOURNAL).exists()

    def finish_applying(self) -> dict[str, str]:
        return applying.resume(self.folder / _JOURNAL)

    def close(self) -> None:
        """After this the folder is only rubbish, which `remove` may take long over."""
        record = self.record
        (self.folder / _RECORD).unlink()
        in_tmp = [path for path in record.mount_points if is_within(path, scratch.ROOT)]
        tops = {"/".join(path.split("/")[:3]) for path in in_tmp} - {scratch.ROOT}
        Scratch(record.scratch).take_back(self.folder / "tmp", [*record.lent, *tops])

    def remove(self) -> None:
        try:
            remove(self.folder)
        finally:
            if self._held is not None:
                os.close(self._held)
                self._held = None
