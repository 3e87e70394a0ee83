"""Shares out the calls that a judge takes at once, so that big work never delays an approval."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from jevtui.judge.faults import TRANSIENT, JudgeError

# Users report rate limiting from about eight parallel calls.
MAX_PARALLEL_CALLS = 7
MAX_BULK_CALLS = 5


class CallQueue:
    """A wait has no time limit of its own: it ends at its turn, or once the judge proves down."""

    def __init__(self) -> None:
        self._any = asyncio.Semaphore(MAX_PARALLEL_CALLS)
        self._bulk = asyncio.Semaphore(MAX_BULK_CALLS)
        self._answered_at = self._down_at = -math.inf
        self._outage: JudgeError | None = None

    @asynccontextmanager
    async def turn(self, *, is_bulk: bool) -> AsyncIterator[None]:
        queued_at = time.monotonic()
        async with self._bulk if is_bulk else nullcontext(), self._any:
            if self._outage and self._down_at > max(queued_at, self._answered_at):
                raise JudgeError(self._outage.fault, self._outage.detail)
            started_at = time.monotonic()
            try:
                yield
            except JudgeError as error:
                # No call at all was answered in the whole time that this one kept trying.
                if error.fault in TRANSIENT and self._answered_at < started_at:
                    self._outage, self._down_at = error, time.monotonic()
                raise
            self._answered_at = time.monotonic()
