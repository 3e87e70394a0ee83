"""Times what guards the agent's reading, through the engine's socket.

The judge is the test double, set to take 200 ms, so a time over 200 ms counts round trips. Each
text is new, so that none is answered from the cache. The searches are real ones, in this
environment's installed packages, which stand in for a large project.
"""

import asyncio
import itertools
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import rich

from benchmarks.figures import report
from tests.support.judge_double import JudgeDouble
from tests.support.plugin import Plugin
from tests.support.screening import by_marks
from tests.support.user import REPOSITORY, User

SOURCE = "".join(path.read_text() for path in sorted(REPOSITORY.glob("jevtui/shell/**/*.py"))) * 20
SEARCHES = (
    "grep -Irn 'def render' rich",
    "grep -Irl 'def render' .",
    "grep -Irhn 'def render' rich textual",
    "grep -Irn 'class Widget' . ; echo finished",
)
_numbers = itertools.count()


def fresh(size: int) -> str:
    return SOURCE[:size].replace("self", f"s{next(_numbers):03}")


async def timed(name: str, runs: int, make: Callable[[], Awaitable[object]]) -> None:
    times = []
    for _ in range(runs):
        call = make()
        started = time.perf_counter()
        await call
        times.append((time.perf_counter() - started) * 1000)
    report(name, times)


async def time_search(plugin: Plugin, command: str) -> None:
    where = {"workspace": str(Path(rich.__file__).parents[1]), "call": "search"}
    request = {"action": "shell", "resources": [command], "hostEffect": "ask"}
    exposure = (await plugin.call("approval.request", **where, **request))["exposure"]
    output = subprocess.check_output(command, shell=True, cwd=where["workspace"], text=True)
    about = {"source": command, "exposure": exposure, **where}
    await timed(command, 10, lambda: plugin.result(output, "shell", **about))


async def measure(user: User) -> None:
    question = {"type": "noul", "instructions": "Does `item` parse text?"}
    async with Plugin(user) as plugin:

        def read(size: int) -> Awaitable[object]:
            return plugin.result(fresh(size), "read")

        def many(size: int) -> Awaitable[object]:
            items = [f"{next(_numbers)} {fresh(size)}" for _ in range(64)]
            return plugin.tool("jev_judge_many", question=question, items=items)

        def judged() -> Awaitable[object]:
            request = {"action": "shell", "resources": [f"frobnicate {next(_numbers)}"]}
            return plugin.call("approval.request", session="other", hostEffect="ask", **request)

        def local() -> Awaitable[object]:
            return plugin.call("approval.request", action="shell", resources=["ls"])

        async def keep_screening() -> None:
            while True:
                await plugin.result(fresh(900_000))

        await judged()
        await timed("scrub a result of 2 kB", 1000, lambda: read(2000))
        await timed("scrub a result of 50 kB", 200, lambda: read(50_000))
        await timed("scrub a result of 1 MB", 20, lambda: read(1_000_000))
        for command in SEARCHES:
            await time_search(plugin, command)
        await timed("screen a page of 20 kB", 5, lambda: plugin.result(fresh(20_000)))
        await timed("screen a page of 200 kB", 5, lambda: plugin.result(fresh(200_000)))
        await timed("judge 64 items of 200 bytes", 5, lambda: many(200))
        await timed("judge 64 items of 4 kB", 5, lambda: many(4000))
        await timed("a judged approval", 10, judged)
        screening = asyncio.create_task(keep_screening())
        await timed("  while 900 kB pages are screened", 10, judged)
        await timed("a local one meanwhile", 3000, local)
        screening.cancel()


def main() -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, JudgeDouble() as judge:
        user.environment |= judge.environment
        judge.delay = 0.2
        by_marks(judge)
        # The engine is started with the throwaway user's environment, and not this process's.
        user.start_engine()
        asyncio.run(measure(user))


if __name__ == "__main__":
    main()
