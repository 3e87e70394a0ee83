"""Starts the engine, unless another has won the race to."""

import fcntl
import logging
import logging.handlers
import os

from jevtui.errors import JevtuiError
from jevtui.locations import Locations

MAX_LOG_BYTES = 2 * 1024 * 1024


class _ScrubbingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from jevtui.secrets.values import scrub

        return scrub(super().format(record))


def run_engine(locations: Locations, idle_seconds: float) -> bool:
    """Serve until stopped or idle. Returns False at once if an engine is running already."""
    os.umask(0o077)
    locations.prepare()
    with locations.lock.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        # Imported only now, so that the losers of a race cost little.
        import asyncio

        from jevtui.engine.server import serve

        _log_to_file(locations)
        try:
            asyncio.run(serve(locations, idle_seconds))
        except OSError as error:
            raise JevtuiError(f"The engine cannot listen on {locations.socket}: {error}") from error
    return True


def _log_to_file(locations: Locations) -> None:
    handler = logging.handlers.RotatingFileHandler(
        locations.log, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8"
    )
    handler.setFormatter(_ScrubbingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("jevtui").setLevel(logging.INFO)
