"""Contains commands directly, with no engine."""

import os
import shutil
import subprocess

import pytest

from jevtui.sandbox.furnishing import Site
from jevtui.sandbox.sandbox import Sandbox
from tests.support.user import eventually


def require_bubblewrap(user):
    """Gives the user the system's bubblewrap, which test users lack by default."""
    user.allow_bubblewrap()
    if problem := Sandbox(user.locations.state / "contain", str(user.home)).problem():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


class Contained:
    def __init__(self, user, state=None):
        require_bubblewrap(user)
        self.user = user
        self.sandbox = Sandbox(state or user.locations.state / "contain", str(user.home))

    def prepare(self, *, scratch_paths=(), environment=None, **site):
        project, shell = str(self.user.project), shutil.which("bash")
        run, launcher = self.sandbox.begin(project, shell, "one", {})
        self.sandbox.furnish(
            run,
            Site(project, str(self.user.home), **site),
            shell,
            self.user.environment | (environment or {}),
            [str(path) for path in scratch_paths],
        )
        return run, launcher

    def run(self, command, **how):
        """Leaves the changes in the overlay. The output is in `self.output`."""
        run, launcher = self.prepare(**how)
        done = subprocess.run(
            [launcher, "-c", command],
            cwd=self.user.project,
            env=self.user.environment | (how.get("environment") or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        eventually(lambda: not run.is_running)
        self.output, self.status = done.stdout, done.returncode
        return run

    def run_and_apply(self, command, **how):
        run = self.run(command, **how)
        assert run.apply(run.changes()) == {}
        run.close()
        return self.output


def tree(root):
    """Each path's mode and content, to compare two folders by."""
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in root.rglob("*")
    }
