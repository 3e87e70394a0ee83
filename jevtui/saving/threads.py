"""Saving and git run in threads of their own, so that a slow one keeps no other waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
# asyncio's own pool has only a few more threads than the machine has cores.
_POOL = ThreadPoolExecutor(max_workers=128, thread_name_prefix="saving")


async def in_thread(work: Callable[_P, _T], *arguments: _P.args, **options: _P.kwargs) -> _T:
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_POOL, partial(work, *arguments, **options))
