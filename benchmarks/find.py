"""Times the local stage of `jev_find`: `python -m benchmarks.find [--files N] [DIR]`.

Without DIR it makes a project of N files (50,000) in a temporary folder: seeded, made-up code of
200 bytes to 100 kB a file (4 kB on average), with a `.gitignore` of 80 patterns and a nested one
in every tenth folder. Each query runs three times on a warm disk cache, and the median counts.
The stage is all that a search does without a judge: both worker processes, from start to exit.
The stall is the longest that a 1 ms timer on the same event loop was late.
"""

import asyncio
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

import click

from jevtui.features.find.cascade import search
from jevtui.features.find.readable import by_the_rules
from jevtui.locations import Locations
from jevtui.settings.models import Project

QUERIES = [
    "where is the retry delay decided?",
    "which file checks that a session token has not expired before a request is sent",
    "zebra",
]
WORDS = """account buffer cache check client config delay event file handler index item layout order
parse queue render request result retry route schema send session state stream token user value"""


def make_project(root: Path, files: int) -> None:
    chance = random.Random(0)
    words = WORDS.split() + ["".join(chance.choices("aeioubdgklmnprst", k=7)) for _ in range(3000)]
    lines = ["    {}_{} = {}.{}({})\n".format(*chance.choices(words, k=5)) for _ in range(20_000)]
    patterns = [f"{form}\n".format(word) for word in words[-20:] for form in ("*.{}", "{}/")]
    patterns += [f"/{word}/**/out\n!{word}.keep\n" for word in words[-20:]]
    (root / ".gitignore").write_text("".join(patterns))
    for number in range(files):
        folder = root / f"{words[number // 1000]}/{words[number // 20 % 50]}"
        if number % 20 == 0:
            folder.mkdir(parents=True, exist_ok=True)
        if number % 200 == 0:
            (folder / ".gitignore").write_text("*.log\nbuild/\n")
        length = max(4, min(2200, int(chance.lognormvariate(4, 1))))
        start = chance.randrange(len(lines) - length)
        name = f"{chance.choice(words)}_{number}.py"
        (folder / name).write_text("".join(lines[start : start + length]))


async def time_query(root: str, query: str) -> None:
    walls, stall, before = [], 0.0, _processor_seconds()
    for _ in range(3):
        started = time.perf_counter()
        may_read = by_the_rules(Locations.from_environment(), Project(), root)
        running = asyncio.create_task(search(query, root, "", None, may_read))
        while not running.done():
            asleep = time.perf_counter()
            await asyncio.sleep(0.001)
            stall = max(stall, time.perf_counter() - asleep - 0.001)
        walls.append(time.perf_counter() - started)
    print(
        f"{running.result().searched:,} files  {statistics.median(walls):5.2f} s  "
        f"CPU {(_processor_seconds() - before) / 3:5.2f} s  stall {stall * 1000:4.1f} ms  {query}"
    )


def _processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@click.command(help=__doc__)
@click.argument("directory", required=False, type=click.Path(exists=True, resolve_path=True))
@click.option("--files", default=50_000)
def main(directory: str | None, files: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not directory:
            make_project(Path(scratch), files)
        for query in QUERIES:
            asyncio.run(time_query(directory or scratch, query))


if __name__ == "__main__":
    main()
