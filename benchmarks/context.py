"""Times routing and pruning through the engine's socket. The judge's double answers at once."""

import asyncio
import tempfile
from collections.abc import Awaitable
from itertools import count
from pathlib import Path

from benchmarks.compaction import library_reads
from benchmarks.results import timed
from jevtui.features.compaction.history import CHARACTERS_PER_TOKEN, Call
from tests.support.judge_double import JudgeDouble
from tests.support.plugin import Plugin
from tests.support.user import User

SETTINGS = """
auto = { enable = true, candidates = ["a/0", "a/1", "a/2"] }
compaction = true
"""
_numbers = count()


def history(tokens: int) -> list[list[object]]:
    messages: list[list[object]] = [[{"role": "user", "text": "Find the parser."}]]
    room = tokens * CHARACTERS_PER_TOKEN
    for read in library_reads():
        if (room := room - len(read.text)) < 0:
            break
        if isinstance(read, Call):
            fields = {"id": read.id, "tool": read.tool, "input": read.input, "output": read.text}
            messages.append([{"role": "tool", **fields}])
    return messages


async def measure(user: User) -> None:
    async with Plugin(user) as plugin:

        async def route(models: int, prompt: str) -> None:
            prices = [{"input": 1, "output": 5}]
            catalog = [{"model": f"a/{n}", "prices": prices} for n in range(models)]
            assert await plugin.call("routing.route", prompt=prompt, catalog=catalog)

        async def prune(messages: list[list[object]], window: int) -> None:
            # Another task each time, so that no judgment comes from the cache.
            messages[0] = [{"role": "user", "text": f"Find parser {next(_numbers)}."}]
            assert (await plugin.call("compaction.prune", messages=messages, window=window))[
                "outputs"
            ]

        def due() -> Awaitable[object]:
            return plugin.call("compaction.due", at="request", window=200_000, characters=1000)

        await route(3, "Warm up.")
        await timed("route a turn, 3 models", 50, lambda: route(3, f"Task {next(_numbers)}"))
        await timed("route a turn, 1,000 models", 50, lambda: route(1000, f"Task {next(_numbers)}"))
        await timed("route a turn, cached", 200, lambda: route(3, "Warm up."))
        await timed("ask whether pruning is due", 1000, due)
        for tokens in (100_000, 1_000_000):
            messages = history(tokens)
            await timed(f"prune {tokens:,} tokens", 5, lambda m=messages, t=tokens: prune(m, t))


def main() -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, JudgeDouble() as judge:
        user.environment |= judge.environment
        user.configure(SETTINGS)
        user.start_engine()
        asyncio.run(measure(user))


if __name__ == "__main__":
    main()
