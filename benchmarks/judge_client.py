"""Times the judge client against the test double: its own cost, and an approval beside bulk work.

The double runs in a process of its own and takes 200 ms for each answer. The bulk work is 100
calls of 100 kB each, started at once. The stall is how late a 1 ms sleep ends during that work.
"""

import asyncio
import multiprocessing
import os
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path
from unittest import mock

from benchmarks.figures import report
from tests.support.judge_double import JudgeDouble
from tests.support.judging import add_provider, is_it, judges_of, log_in
from tests.support.user import User

DELAY, BULK_CALLS, APPROVALS, REPEATS = 0.2, 100, 15, 2000
WINDOW = "def handle(request, token=None):\n    return request.json()  # a comment\n" * 1400


async def milliseconds(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


async def measure(user: User) -> None:
    async with judges_of(user) as judges:
        repeat = is_it()
        await judges.ask(repeat)
        report("from the cache", [await milliseconds(judges.ask(repeat)) for _ in range(REPEATS)])

        async def approvals(name: str) -> list[float]:
            return [await milliseconds(judges.ask(is_it(f"{name} {n}"))) for n in range(APPROVALS)]

        alone = await approvals("alone")
        report("an approval, alone", alone)
        windows = [is_it([number, WINDOW], is_bulk=True) for number in range(BULK_CALLS)]
        bulk = asyncio.create_task(milliseconds(asyncio.gather(*map(judges.ask, windows))))
        beside, stalls = asyncio.create_task(approvals("beside")), []
        while not bulk.done():
            stalls.append(await milliseconds(asyncio.sleep(0.001)) - 1)
        report("an approval, beside bulk work", await beside, alone)
        report("the event loop's stall", stalls)
        print(f"longest stall {max(stalls):.1f} ms; bulk work {bulk.result() / 1000:.2f} s")


def main() -> None:
    double = JudgeDouble()
    double.delay = DELAY
    server = multiprocessing.get_context("fork").Process(target=double.serve_forever, daemon=True)
    server.start()
    with tempfile.TemporaryDirectory() as root:
        user = User(Path(root))
        add_provider(user, "acme", baseURL=f"{double.origin}/v1")
        log_in(user, "acme", key=double.key)
        user.configure('provider = "acme"')
        with mock.patch.dict(os.environ, user.environment, clear=True):
            asyncio.run(measure(user))


if __name__ == "__main__":
    main()
