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
from tests.support.user import User

CALLS, PART_LENGTH = 1000, 500_000
RESULT_LENGTHS = (4000, 12_000)


def megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


async def measure(user: User, length: int) -> None:
    reads = (each for each in library_reads() if isinstance(each, Call) and len(each.text) > length)
    messages = [
        [
            {
                "role": "tool",
                "id": f"{n}",
                "tool": "read",
                "input": {"path": f"{n}.py"},
                "output": text,
            }
        ]
        for n, text in enumerate(each.text[:length] for each in islice(cycle(reads), CALLS))
    ]
    origin = {"workspace": str(user.project), "session": "session"}
    async with Agent(user) as plugin:
        await plugin.call("compaction.prune", **origin, messages=messages[:10])
        pid = (await plugin.call("engine.status"))["pid"]
        before, started = megabytes(pid, "VmRSS"), time.perf_counter()
        starts = range(0, CALLS, step := PART_LENGTH // length)
        for start in starts:
            method = "compaction.prune" if start == starts[-1] else "compaction.upload"
            part = messages[start : start + step]
            cuts = await plugin.call(method, **origin, upload="u", start=start, messages=part)
        print(
            f"{CALLS:,} reads of {length:,} characters: {len(cuts['outputs']):,} pruned in "
            f"{time.perf_counter() - started:.1f} s, +{megabytes(pid, 'VmHWM') - before:.0f} MB at "
            f"the peak, +{megabytes(pid, 'VmRSS') - before:.0f} MB afterwards"
        )


def main() -> None:
    for length in RESULT_LENGTHS:
        with tempfile.TemporaryDirectory() as folder, User(Path(folder)) as user:
            user.configure("compaction = true")
            asyncio.run(measure(user, length))


if __name__ == "__main__":
    main()
