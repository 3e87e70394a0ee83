"""Saving and git run in threads of their own, so that a slow one keeps no other waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
# asyncio's own pool has only a few more threads than the machine has cores.
_POOL = ThreadPoolExecutor(max_workers=128, thread_name_prefix="saving")
# Threads of the first pool wait for these, so with one pool all could end up waiting.
_HELPERS = ThreadPoolExecutor(max_workers=128, thread_name_prefix="git")


def start_thread(work: Callable[_P, _T], *arguments: _P.args, **options: _P.kwargs) -> Future[_T]:
    return _POOL.submit(work, *arguments, **options)


def meanwhile(work: Callable[_P, _T], *arguments: _P.args, **options: _P.kwargs) -> Future[_T]:
    """For a thread to run one git beside another. The work must start no thread of its own."""
    return _HELPERS.submit(work, *arguments, **options)


async def in_thread(work: Callable[_P, _T], *arguments: _P.args, **options: _P.kwargs) -> _T:
    return await asyncio.wrap_future(start_thread(work, *arguments, **options))
