"""Starts jevtui's commands and its engine as forks of a process that has imported them already.

Each is still a real process, but it starts in milliseconds. `User.run` starts one from scratch.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from multiprocessing import resource_tracker
from pathlib import Path

from jevtui.cli import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.preloaded"])
# Now, because it needs the real standard error, which a running dashboard has replaced.
resource_tracker.ensure_running()


def run_command(arguments, *, cwd, env, timeout, input=None, check=False):
    """Like `subprocess.run` with text captured."""
    arguments = list(map(os.fsdecode, arguments))
    with tempfile.TemporaryDirectory() as folder:
        streams = stdin, stdout, stderr = [Path(folder, name) for name in "012"]
        stdin.write_text(input or "", encoding="utf-8")
        process = _context.Process(target=_become, args=(arguments, cwd, dict(env), streams))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        printed = [stream.read_text(encoding="utf-8") for stream in (stdout, stderr)]
    done = subprocess.CompletedProcess(arguments, process.exitcode, *printed)
    if check:
        done.check_returncode()
    return done


class ForkedEngine:
    """Stands in for the `Popen` with which a client starts the engine."""

    def __init__(self, locations):
        self.stderr = tempfile.NamedTemporaryFile()  # noqa: SIM115
        streams = os.devnull, os.devnull, self.stderr.name
        environment = os.environ | locations.as_environment()
        is_a_command = multiprocessing.parent_process() is not None
        context = multiprocessing.get_context("fork") if is_a_command else _context
        self._process = context.Process(
            target=_become, args=(["engine", "run"], "/", environment, streams)
        )
        self._process.start()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def communicate(self):
        return b"", self.stderr.read()


def end_all():
    for process in multiprocessing.active_children():
        process.kill()


def _become(arguments, cwd, environment, streams):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
        with open(path, mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    try:
        main(arguments, prog_name="jevtui")
    except SystemExit as ending:
        sys.stdout.flush()
        sys.stderr.flush()
        # Without waiting for an engine that this command has forked.
        os._exit(ending.code or 0)
