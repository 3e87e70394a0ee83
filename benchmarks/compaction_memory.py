"""Measures what pruning a long history adds to the engine's peak memory. Linux only."""

import asyncio
import re
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.compaction import library_reads
from jevtui.features.compaction.history import Call
from tests.support.agent import Agent
from tests.support.crowd import history
from tests.support.user import User

CALLS, MESSAGES_IN_PART = 1000, 50


def megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


def source_files(length: int) -> list[object]:
    reads = (each for each in library_reads() if isinstance(each, Call) and len(each.text) > length)
    call = {"role": "tool", "tool": "read"}
    return [
        [call | {"id": f"{n}", "input": {"path": f"{n}.py"}, "output": read.text[:length]}]
        for n, read in enumerate(islice(cycle(reads), CALLS))
    ]


async def measure(user: User, name: str, messages: list[object]) -> None:
    origin = {"workspace": str(user.project), "session": "session"}
    async with Agent(user) as plugin:
        await plugin.call("compaction.prune", **origin, messages=messages[:10])
        pid = (await plugin.call("engine.status"))["pid"]
        before, started = megabytes(pid, "VmRSS"), time.perf_counter()
        starts = range(0, len(messages), MESSAGES_IN_PART)
        for start in starts:
            method = "compaction.prune" if start == starts[-1] else "compaction.upload"
            part = messages[start : start + MESSAGES_IN_PART]
            cuts = await plugin.call(method, **origin, upload="u", start=start, messages=part)
        print(
            f"{CALLS:,} reads of {name}: {len(cuts['outputs']):,} pruned in "
            f"{time.perf_counter() - started:.1f} s, +{megabytes(pid, 'VmHWM') - before:.0f} MB at "
            f"the peak, +{megabytes(pid, 'VmRSS') - before:.0f} MB afterwards"
        )


def main() -> None:
    histories = {
        "4 kB with a new name on each line": history(CALLS),
        "4 kB of source": source_files(4000),
        "12 kB of source": source_files(12_000),
    }
    for name, messages in histories.items():
        with tempfile.TemporaryDirectory() as folder, User(Path(folder)) as user:
            user.configure("compaction = true")
            asyncio.run(measure(user, name, messages))


if __name__ == "__main__":
    main()
