"""Finds, starts and stops the engine. Only the standard library, so that commands start fast."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

from jevtui.build import build_stamp
from jevtui.errors import JevtuiError
from jevtui.locations import Locations

PATIENCE_SECONDS = 15
_POLL_SECONDS = 0.005


class EngineNotRunning(JevtuiError):
    pass


def call(locations: Locations, method: str, **params: object) -> Any:
    """One request on a connection of its own."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(str(locations.socket))
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as stream:
                # Notifications may come first, and an engine that dies leaves half a line.
                messages = (json.loads(line) for line in stream if line.endswith(b"\n"))
                reply = next((each for each in messages if "method" not in each), None)
    except TimeoutError as error:
        raise JevtuiError("The engine does not answer. Run `jevtui engine stop`.") from error
    except OSError:
        reply = None
    if not reply:
        raise EngineNotRunning("The engine is not running.")
    if "error" in reply:
        raise JevtuiError(reply["error"]["message"])
    return reply["result"]


def ensure_engine(locations: Locations) -> None:
    """Return once an engine that is at least as new as this code answers."""
    locations.prepare()
    with suppress(EngineNotRunning):
        if call(locations, "engine.status")["build"] >= build_stamp():
            return
        stop_engine(locations)
    deadline = time.monotonic() + PATIENCE_SECONDS
    with tempfile.TemporaryFile() as complaints:
        process = None
        while time.monotonic() < deadline:
            with suppress(EngineNotRunning):
                call(locations, "engine.status")
                return
            if process and process.poll():
                complaints.seek(0)
                cause = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise JevtuiError(f"The engine failed to start: {cause}")
            if (process is None or process.poll() == 0) and running_pid(locations) is None:
                # Run from `/`, and with -P, so that no module of a workspace can be imported.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "jevtui", "engine", "run"],
                    cwd="/",
                    env=os.environ | locations.as_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=complaints,
                    start_new_session=True,
                )
            time.sleep(_POLL_SECONDS)
    raise JevtuiError(f"The engine did not start in time. Its log is {locations.log}.")


def stop_engine(locations: Locations) -> bool:
    """Returns whether there was one. The requests that wait in it are denied."""
    if not (pid := running_pid(locations)):
        return False
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, stop)
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline:
            if running_pid(locations) != pid:
                return True
            time.sleep(_POLL_SECONDS)
    raise JevtuiError(f"The engine, process {pid}, does not stop.")


def running_pid(locations: Locations) -> int | None:
    """The process that holds the engine's lock: 0 while it has yet to write its id."""
    with suppress(FileNotFoundError, NotADirectoryError), locations.lock.open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read() or 0)
    return None
