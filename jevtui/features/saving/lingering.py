"""Finds the processes that a command has left running."""

import os
from contextlib import suppress

import psutil

# Linux gives the time of booting, which start times count from, in whole seconds.
_START_TIME_ERROR_SECONDS = 1


class Lingering:
    """The processes that a session has started since a time, and those that they go on to start."""

    def __init__(self, session: str, since: float) -> None:
        self._processes = [
            each for each in psutil.process_iter() if _is_started_by(each, session, since)
        ]
        # OpenCode starts each command in a process session of its own, which its children keep.
        self._groups = {_group_of(each) for each in self._processes} - {None, os.getsid(0)}

    def are_running(self) -> bool:
        if self._groups and not any(map(_is_running, self._processes)):
            self._processes = [p for p in psutil.process_iter() if _group_of(p) in self._groups]
        return any(map(_is_running, self._processes))


def _is_started_by(process: psutil.Process, session: str, since: float) -> bool:
    with suppress(psutil.Error):
        is_new = process.create_time() > since - _START_TIME_ERROR_SECONDS
        return is_new and process.environ().get("OPENCODE_SESSION_ID") == session
    return False


def _group_of(process: psutil.Process) -> int | None:
    with suppress(OSError):
        return os.getsid(process.pid)
    return None


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
