"""Times each command from its start to its exit, on a small and a large input, beside bare Python.

The cases take turns, and each figure is the median of five. The judge is the test double, which
answers at once. The ledger holds 2,000 verdicts.
"""

import json
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.compaction import library_reads
from jevtui.client.commands import call
from jevtui.features.compaction.history import Call
from tests.shell.test_commands import listed
from tests.support.judge_double import JudgeDouble
from tests.support.screening import by_marks
from tests.support.user import BIN, REPOSITORY, User

ROUNDS = 5


def inputs() -> dict[str, tuple[list[str], str]]:
    """By name: the arguments, and the standard input."""
    reads = [entry for entry in islice(library_reads(), 1000) if isinstance(entry, Call)]
    text = "".join(read.text for read in reads)

    def batch(size: int) -> str:
        commands = islice(cycle(listed("read_only")), size)
        return "\n".join(json.dumps({"id": 1, "action": "shell", "resource": c}) for c in commands)

    def transcript(size: int) -> str:
        row = {"role": "tool", "tool": "read"}
        rows = (row | {"input": read.input, "output": read.text} for read in reads[:size])
        return "\n".join(map(json.dumps, rows))

    plain = ["pending", "status", "log", "stats", "cache", "config show", "check ls"]
    return {line: (line.split(), "") for line in plain} | {
        "check --batch, 5,000 lines": (["check", "--batch"], batch(5000)),
        "scrub, 2 kB": (["scrub"], text[:2000]),
        "scrub, 5 MB": (["scrub"], text[:5_000_000]),
        "screen, 2 kB": (["screen"], text[:2000]),
        "screen, 200 kB": (["screen"], text[:200_000]),
        "compact, 10 results": (["compact"], transcript(10)),
        "compact, 300 results": (["compact"], transcript(300)),
        "find, in this project": (["find", "where is a hold timed out", str(REPOSITORY)], ""),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, JudgeDouble() as judge:
        user.environment |= judge.environment
        by_marks(judge)
        user.start_engine()
        request = {"action": "shell", "resources": ["ls"], "workspace": str(user.project)}
        for _ in range(2000):
            call(user.locations, "approval.request", **request)
        cases = {"bare Python": ([sys.executable, "-c", "pass"], "")}
        cases |= {name: ([BIN / "jevtui", *a], given) for name, (a, given) in inputs().items()}
        times: dict[str, list[float]] = {name: [] for name in cases}
        for name, (argv, given) in list(cases.items()) * ROUNDS:
            started = time.perf_counter()
            user.run(*argv, input=given, check=True, timeout=None)
            times[name].append((time.perf_counter() - started) * 1000)
    for name, each in times.items():
        print(f"{name:<28} {statistics.median(each):6.0f} ms")


if __name__ == "__main__":
    main()
