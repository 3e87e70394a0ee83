"""Lets light scrubbing run on the event loop, since handing it to a thread costs more than it does.

Whatever reads or scans spends from an allowance first. If that runs out, the work starts again in a
thread, where it has no limit. So it must be safe to repeat.
"""

import asyncio
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

_T = TypeVar("_T")

# Costs are counted in characters of text to scan.
_ALLOWANCE = 16_000
LOOKUP = 100
UNBOUNDED = math.inf

_left: ContextVar[float | None] = ContextVar("allowance", default=None)


class _UsedUp(Exception):
    pass


def spend(cost: float) -> None:
    if (left := _left.get()) is not None:
        if cost > left:
            raise _UsedUp
        _left.set(left - cost)


async def in_thread_unless_light(work: Callable[[], _T]) -> _T:
    token = _left.set(_ALLOWANCE)
    try:
        return work()
    except _UsedUp:
        pass
    finally:
        _left.reset(token)
    return await asyncio.to_thread(work)
