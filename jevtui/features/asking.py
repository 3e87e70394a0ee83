"""Puts several inquiries to the judge at once, where only all the answers are of use."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from jevtui.judge.client import Inquiry
from jevtui.judge.questions import Reply

Ask = Callable[[Inquiry], Awaitable[Reply]]


async def ask_all(ask: Ask, inquiries: Iterable[Inquiry]) -> list[Reply]:
    """The first `JudgeError` is raised, and withdraws the other calls."""
    calls = [asyncio.ensure_future(ask(inquiry)) for inquiry in inquiries]
    try:
        return await asyncio.gather(*calls)
    finally:
        for call in calls:
            call.cancel()
