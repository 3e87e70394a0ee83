"""Reads something again after it has changed, without letting a stream of changes hog the time."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from textual.dom import NoScreen
from textual.widget import Widget

# After a read, the next one waits this many times as long as it took.
REST_FACTOR = 5


class Refresher:
    def __init__(self, owner: Widget, read: Callable[[], Awaitable[None]]) -> None:
        self._owner, self._read = owner, read
        self._is_running = self._is_stale = False
        self._rested_at = 0.0

    def refresh_soon(self) -> None:
        self._is_stale = True
        if not self._is_running:
            self._is_running = True
            self._owner.run_worker(self._catch_up, group="refresh")  # type: ignore[arg-type]

    async def _catch_up(self) -> None:
        try:
            while self._is_stale:
                await asyncio.sleep(self._rested_at - time.monotonic())
                self._is_stale, started = False, time.process_time()
                await self._read()
                self._rested_at = time.monotonic() + REST_FACTOR * (time.process_time() - started)
        except NoScreen:
            # The dashboard was closed during the read.
            return
        finally:
            self._is_running = False
