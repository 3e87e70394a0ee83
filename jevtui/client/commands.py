"""Finds, starts and stops the engine. Only the standard library, so that commands start fast."""

import fcntl
import json
import os
import socket
import sys
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from jevtui.build import build_stamp
from jevtui.errors import EngineNotRunning as EngineNotRunning
from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.protocol import rpc

if TYPE_CHECKING:
    from subprocess import Popen

PATIENCE_SECONDS = 15
_POLL_SECONDS = 0.005


def call(locations: Locations, method: str, **params: object) -> Any:
    """One request on a connection of its own."""
    return _call(locations, method, params, PATIENCE_SECONDS)


def wait_for(locations: Locations, method: str, **params: object) -> Any:
    """The same, for work that takes as long as it takes."""
    return _call(locations, method, params, None)


def _call(
    locations: Locations, method: str, params: dict[str, object], seconds: float | None
) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds)
            connection.connect(str(locations.socket))
            connection.sendall(rpc.request(1, method, params))
            with connection.makefile("rb") as stream:
                # Notifications may come first, and an engine that dies leaves half a line.
                messages = (json.loads(line) for line in stream if line.endswith(b"\n"))
                reply = next(filter(rpc.is_reply, messages), None)
    except TimeoutError as error:
        raise JevtuiError("The engine does not answer. Run `jevtui engine stop`.") from error
    except OSError:
        reply = None
    if not reply:
        raise EngineNotRunning("The engine is not running.")
    return rpc.outcome(reply)


def ensure_engine(locations: Locations) -> None:
    """Return once an engine that is at least as new as this code answers."""
    locations.prepare()
    with suppress(EngineNotRunning):
        status = call(locations, "engine.status")
        if status["build"] >= build_stamp():
            return
        # That very one: another client may have started its successor by now.
        _stop(locations, status["pid"])
    deadline = time.monotonic() + PATIENCE_SECONDS
    process = None
    with ExitStack() as pipes:
        while time.monotonic() < deadline:
            with suppress(EngineNotRunning):
                call(locations, "engine.status")
                return
            # One that was killed says nothing of the next, so only a complaint is final.
            if process and (process.poll() or 0) > 0:
                complaint = process.communicate()[1].decode(errors="replace").strip()
                cause = complaint.rpartition("\n")[2].removeprefix("Error: ")
                raise JevtuiError(f"The engine failed to start: {cause}")
            if (not process or process.returncode is not None) and running_pid(locations) is None:
                process = _spawn(locations)
                assert process.stderr
                pipes.enter_context(process.stderr)
            time.sleep(_POLL_SECONDS)
    raise JevtuiError(f"The engine did not start in time. Its log is {locations.log}.")


def _spawn(locations: Locations) -> "Popen[bytes]":
    from subprocess import DEVNULL, PIPE, Popen

    # Run from `/`, and with -P, so that no module of a workspace can be imported.
    return Popen(
        [sys.executable, "-P", "-m", "jevtui", "engine", "run"],
        cwd="/",
        env=os.environ | locations.as_environment(),
        stdin=DEVNULL,
        stdout=DEVNULL,
        # Not a file, which a full disk has no room for.
        stderr=PIPE,
        start_new_session=True,
    )


def stop_engine(locations: Locations) -> bool:
    """Returns whether there was one. The requests that wait in it are denied."""
    if pid := _engine_pid(locations):
        _stop(locations, pid)
    return bool(pid)


def _stop(locations: Locations, pid: int) -> None:
    from signal import SIGKILL, SIGTERM

    for stop in (SIGTERM, SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, stop)
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline:
            if _engine_pid(locations) != pid:
                return
            time.sleep(_POLL_SECONDS)
    raise JevtuiError(f"The engine, process {pid}, does not stop.")


def _engine_pid(locations: Locations) -> int | None:
    """Also where a full disk left the lock empty, or a cleaner removed it."""
    with suppress(EngineNotRunning):
        return running_pid(locations) or int(call(locations, "engine.status")["pid"])
    return None


def running_pid(locations: Locations) -> int | None:
    """The process that holds the engine's lock: 0 while it has yet to write its id."""
    with suppress(FileNotFoundError, NotADirectoryError), locations.lock.open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read() or 0)
    return None
