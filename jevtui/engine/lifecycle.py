"""Starts the engine, unless another has won the race to."""

import fcntl
import gc
import logging
import logging.handlers
import os
import sys
import tempfile
from contextlib import suppress

from jevtui.build import build_stamp
from jevtui.errors import JevtuiError
from jevtui.locations import Locations

MAX_LOG_BYTES = 2 * 1024 * 1024
# How long a thread that prunes or scrubs keeps the event loop waiting, after each system call.
SWITCH_SECONDS = 0.0002
# With Python 3.11's 700, collections take a twentieth of a busy engine's time.
OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _ScrubbingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from jevtui.secrets.values import scrub_data

        return scrub_data(super().format(record))


def run_engine(locations: Locations, idle_seconds: float) -> bool:
    """Serve until stopped or idle. Returns False at once if an engine is running already."""
    os.umask(0o077)
    locations.prepare()
    try:
        with locations.lock.open("ab", buffering=0) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            lock.truncate(0)
            # On a full disk the guard still runs, and its status gives the id.
            with suppress(OSError):
                lock.write(b"%d\n" % os.getpid())
            _serve(locations, idle_seconds)
    except OSError as error:
        raise JevtuiError(f"The engine cannot serve on {locations.socket}: {error}") from error
    return True


def _serve(locations: Locations, idle_seconds: float) -> None:
    # Before the imports: an engine that an upgrade overtakes must count as the older build.
    build = build_stamp()
    # Left to itself, `tempfile` tries to write there, and gives up on a full disk.
    tempfile.tempdir = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
    # What is imported stays, so no collection need ever walk it.
    gc.disable()
    # Imported only now, so that the losers of a race cost little.
    import asyncio

    from jevtui.engine.server import serve

    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    sys.setswitchinterval(SWITCH_SECONDS)
    _log_to_file(locations)
    asyncio.run(serve(locations, build, idle_seconds))


def _log_to_file(locations: Locations) -> None:
    handler = logging.handlers.RotatingFileHandler(
        locations.log, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
    )
    # A log that cannot be written must not fail the request that it is about.
    logging.raiseExceptions = False
    handler.setFormatter(_ScrubbingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("jevtui").setLevel(logging.INFO)
