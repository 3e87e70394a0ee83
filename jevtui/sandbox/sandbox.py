"""Sets up runs, finds those that an earlier engine left, and tests that the machine can do it."""

import os
import secrets
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from cachetools import TTLCache
from pydantic import JsonValue

from jevtui.locations import Locations
from jevtui.sandbox import host_shell
from jevtui.sandbox.bubblewrap import Bubblewrap
from jevtui.sandbox.changes import Action
from jevtui.sandbox.folders import name_for, remove
from jevtui.sandbox.furnishing import Furnishing, Site
from jevtui.sandbox.hiding import Search
from jevtui.sandbox.history import Histories
from jevtui.sandbox.runs import Record, Run
from jevtui.sandbox.scratch import Scratch
from jevtui.sandbox.view import Backend, CannotContain

_RETEST_SECONDS = 600
_UNUSED_SECONDS = 14 * 86_400
_RUBBISH_SECONDS = 60
# Each kind of change that an overlay records, and a write that must fail.
_PROBE = """
    echo new > edited && rm deleted && rm -r replaced && mkdir replaced || exit
    if (: > "$HOME/probe") 2> /dev/null; then echo "the home directory is writable"; exit 1; fi
"""
_PROBE_CHANGES = [
    (Action.DELETE, "deleted"),
    (Action.EDIT, "edited"),
    (Action.DELETE, "replaced/inner"),
]


class Sandbox:
    def __init__(self, folder: Path, home: str, backend: Backend | None = None) -> None:
        self._folder, self._home = Path(os.path.realpath(folder)), home
        self._backend = backend or Bubblewrap()
        self._search = Search()
        self._histories: Histories | None = Histories(self._folder / "histories")
        # For the caches: methods are called from worker threads.
        self._lock = threading.RLock()
        self._problems: TTLCache[object, str | None] = TTLCache(256, _RETEST_SECONDS)

    @classmethod
    def of(cls, locations: Locations) -> Self:
        return cls(locations.state / "contain", str(locations.home))

    def scratch(self, session: str) -> Scratch:
        return Scratch(self._scratch_folder(session))

    def _scratch_folder(self, session: str) -> Path:
        return self._folder / "sessions" / name_for(session)

    def begin(
        self, project: str, shell: str, session: str, label: Mapping[str, JsonValue]
    ) -> tuple[Run, Path]:
        """Returns the run and its launcher. This is quick, so the host can start that meanwhile."""
        folder = self._folder / "runs" / secrets.token_hex(8)
        if not folder.parent.is_dir():
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(parents=True)
        record = Record(
            project=project,
            started_ns=time.time_ns(),
            scratch=self._scratch_folder(session),
            lent=[],
            mount_points=[],
            label=label,
        )
        run = Run(folder, record, self._backend)
        return run, run.write_launcher(shell)

    def furnish(
        self,
        run: Run,
        site: Site,
        shell: str,
        environment: Mapping[str, str],
        scratch_paths: Sequence[str] = (),
    ) -> None:
        """Must follow `begin`. The launcher waits for it, and runs nothing if it raises."""
        with run.furnishing():
            cache = self._folder / "caches" / name_for(site.project)
            with self._lock:
                furnishing = Furnishing(site, run.folder, cache, self._search, self._histories)
                view = furnishing.view(environment, shell)
            os.utime(cache)
            scratch = Scratch(run.record.scratch)
            run.record.lent = scratch.lend(run.folder / "tmp", list(scratch_paths))
            run.write_view(view)

    def runs(self) -> list[Run]:
        """Those that have not been closed."""
        loaded = (Run.load(folder, self._backend) for folder in self._folder.glob("runs/*"))
        return [run for run in loaded if run]

    def tidy(self) -> None:
        """Removes what closed runs left, and the caches and scratch files that nobody uses."""
        now = time.time()
        for folder in self._folder.glob("*/*"):
            with suppress(OSError):
                age = now - folder.stat().st_mtime
                if folder.parent.name == "runs":
                    if age > _RUBBISH_SECONDS and not (folder / "run.json").exists():
                        remove(folder)
                elif folder.parent.name != "shells" and age > _UNUSED_SECONDS:
                    remove(folder)

    def problem(self, project: str | None = None) -> str | None:
        """Why commands cannot be contained on this machine, or in this project. It is cached."""
        try:
            key = (self._backend.identity(), project)
        except (CannotContain, OSError, subprocess.SubprocessError) as error:
            return str(error)
        if project and (problem := self.problem()):
            return problem
        with self._lock:
            if key not in self._problems:
                self._problems[key] = self._self_test(project)
            return self._problems.get(key)

    def is_known_to_work(self, project: str | None) -> bool | None:
        """None if only `problem` can tell. This never waits for a self-test."""
        try:
            identity = self._backend.identity()
        except (CannotContain, OSError, subprocess.SubprocessError):
            return False
        if not self._lock.acquire(blocking=False):
            return None
        try:
            problems = [self._problems.get((identity, each), "") for each in (None, project)]
        finally:
            self._lock.release()
        if any(problems):
            return False
        return None if "" in problems else True

    def note_failure(self, project: str, problem: str) -> None:
        """A real run could not be set up, whatever the self-test found."""
        with suppress(CannotContain, OSError, subprocess.SubprocessError), self._lock:
            self._problems[self._backend.identity(), project] = problem

    def links_in(self, project: str) -> list[str]:
        with self._lock:
            return self._search.links_seen(project)

    def shell_for_every_call(self, configured: str, environment: Mapping[str, str]) -> str:
        return host_shell.write_stand_in(self._folder / "shells", configured, environment)

    def _self_test(self, project: str | None) -> str | None:
        # Where real runs will be, unless no engine has made that folder: `check` leaves no trace.
        state = self._folder.parent
        parent = state if state.is_dir() else Path(tempfile.gettempdir())
        # With runs, caches and scratch files of its own, which no engine takes for real ones.
        trial = Sandbox(parent / f"jevtui-test-{secrets.token_hex(8)}", self._home, self._backend)
        # Its probes read nothing, so they need no copy of a history.
        trial._search, trial._histories = self._search, None
        try:
            trial._folder.mkdir(mode=0o700)
            if project:
                trial._test_project(project)
            else:
                trial._test_machine()
        except CannotContain as error:
            return str(error)
        except (OSError, subprocess.SubprocessError) as error:
            return f"The sandbox's self-test failed: {error}."
        finally:
            with suppress(OSError):
                remove(trial._folder)
        return None

    def _test_machine(self) -> None:
        project = self._folder / "project"
        (project / "replaced").mkdir(parents=True)
        for _, name in _PROBE_CHANGES:
            (project / name).write_text("old")
        run = self._probe(str(project), _PROBE)
        seen = [(change.action, os.path.relpath(change.path, project)) for change in run.changes()]
        if seen != _PROBE_CHANGES or (project / "edited").read_text() != "old":
            raise CannotContain("The file system of jevtui's state folder cannot hold an overlay.")

    def _test_project(self, project: str) -> None:
        found = os.stat(project)
        # Only the person's own user and group exist inside, and an overlay keeps a file's owner.
        if (found.st_uid, found.st_gid) != (os.getuid(), os.getgid()):
            raise CannotContain(f"{project} belongs to another user or group.")
        self._probe(project, "ls > /dev/null")

    def _probe(self, project: str, script: str) -> Run:
        environment = {"PATH": "/usr/bin:/bin:/run/current-system/sw/bin", "HOME": self._home}
        run, launcher = self.begin(project, "/bin/sh", session="", label={})
        self.furnish(run, Site(project, self._home), "/bin/sh", environment)
        done = subprocess.run(
            [launcher, "-c", script],
            cwd=project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=30,
        )
        if done.returncode:
            raise CannotContain(_explain(done.stdout.strip().rpartition("\n")[2]))
        return run


def _explain(complaint: str) -> str:
    if "overlay" in complaint:
        return f"This file system, or a mount inside the project, takes no overlay ({complaint})."
    if any(word in complaint for word in ("namespace", "uid map", "RTM_NEW", "not permitted")):
        return f"This system does not let bubblewrap make a sandbox ({complaint})."
    return f"The sandbox's self-test failed ({complaint})."
