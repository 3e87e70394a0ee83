"""Puts one engine under the load of many agents, checks every answer, and watches its memory.

    python -m benchmarks.load [--requests N] [--clients N]

Each client sends its next request once the last is answered. The mix is mostly local verdicts, with
judged and cached ones, asks, and holds that two dashboard connections race to answer. A third
dashboard never reads. Meanwhile pages are screened and histories of 400 kB are pruned, with the
judge's test double over HTTP. The run fails unless each request got one answer with the right
effect and has one ledger row that agrees.

Then a fifth as many requests follow that are all settled locally, with the dashboards still
attached. Rates are by the clock, which this process's own work holds back, and by the CPU time of
all the engine's threads. Memory is the engine's resident size after each tenth of the mixed run.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from jevtui.client.commands import running_pid
from tests.support.crowd import LOCAL, MIXED, Crowd
from tests.support.judge_double import JudgeDouble
from tests.support.user import User

STAGES = 10


@contextmanager
def rate(name: str, requests: int, engine: psutil.Process) -> Iterator[None]:
    cpu, started = sum(engine.cpu_times()[:2]), time.perf_counter()
    yield
    by_clock = requests / (time.perf_counter() - started)
    by_cpu = requests / (sum(engine.cpu_times()[:2]) - cpu)
    print(f"{requests:,} {name}: {by_clock:,.0f} a second, {by_cpu:,.0f} a second of engine CPU")


async def run(user: User, judge: JudgeDouble, requests: int, clients: int) -> None:
    user.start_engine()
    engine = psutil.Process(running_pid(user.locations))
    async with Crowd(user, judge, clients) as crowd:
        sizes = [engine.memory_info().rss]
        with rate("mixed requests", requests, engine):
            for _ in range(STAGES):
                await crowd.send_while_reading(requests // STAGES, MIXED)
                sizes.append(engine.memory_info().rss)
        print("  decided by", ", ".join(f"{by} {n:,}" for by, n in crowd.deciders.most_common()))
        print(f"  meanwhile {crowd.pages:,} pages screened, {crowd.compactions} histories pruned")
        print("  memory in MB:", *(f"{size / 1e6:.0f}" for size in sizes))
        with rate("local verdicts", requests // 5, engine):
            await crowd.send(requests // 5, LOCAL)
        await crowd.check()
        print(f"Each of {len(crowd.effects):,} requests had one answer and has one ledger row.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, JudgeDouble() as judge:
        user.environment |= judge.environment
        asyncio.run(run(user, judge, options.requests, options.clients))


if __name__ == "__main__":
    main()
