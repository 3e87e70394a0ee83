"""Times the quickest commands and a cold engine, each beside its floor.

    python -m benchmarks.startup [--rounds N]

The cases take turns, so that a busy moment falls on all alike, and each figure is a median. The
commands' floor is a bare Python start. A cold engine is timed from its process's start to its
first verdict, on a ledger that has been used. Its floor is a Python that only imports the
libraries which the engine loads for that verdict. CPU time is given too: it varies less than the
clock's on a busy machine.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from jevtui.client.commands import EngineNotRunning, call
from tests.support.user import BIN, User

LIBRARIES = (
    "import asyncio, aiosqlite, click, psutil, re2, tenacity, tomllib\n"
    "import tree_sitter, tree_sitter_bash, os\n"
    # pydantic puts off most of its imports until a model is defined.
    "from pydantic import BaseModel, Field\n"
    "class Model(BaseModel): field: int = Field()\n"
    "os._exit(0)"
)


class Cost(NamedTuple):
    clock_ms: float
    cpu_ms: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command(user: User, *argv: str | Path) -> Cost:
    cpu, started = children_cpu_seconds(), time.perf_counter()
    # With no time limit, because `subprocess` would then poll for the end.
    user.run(*argv, check=True, timeout=None)
    return Cost((time.perf_counter() - started) * 1000, (children_cpu_seconds() - cpu) * 1000)


def ask(user: User) -> None:
    request = {"action": "shell", "resources": ["cat src/app.py | grep -n hello"]}
    decision = call(user.locations, "approval.request", workspace=str(user.project), **request)
    assert decision["by"] == "local"


def cold_engine(user: User) -> Cost:
    started = time.perf_counter()
    argv = [sys.executable, "-P", "-m", "jevtui", "engine", "run"]
    with subprocess.Popen(argv, cwd=os.sep, env=user.environment) as engine:
        try:
            while engine.poll() is None:
                with suppress(EngineNotRunning):
                    ask(user)
                    cpu = sum(psutil.Process(engine.pid).cpu_times()[:2])
                    return Cost((time.perf_counter() - started) * 1000, cpu * 1000)
                time.sleep(0.002)
        finally:
            engine.terminate()
    raise SystemExit("The engine did not start.")


def compare(cases: dict[str, Callable[[], Cost]], rounds: int) -> None:
    """The first case is the floor. The first round, which compiles the modules, is left out."""
    _, *runs = [[case() for case in cases.values()] for _ in range(rounds + 1)]
    medians = [
        Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)
    ]
    floor = medians[0]
    for name, cost in zip(cases, medians, strict=True):
        print(
            f"{name:<28} {cost.clock_ms:6.1f} ms {cost.clock_ms / floor.clock_ms:5.2f}x"
            f"    CPU {cost.cpu_ms:6.1f} ms {cost.cpu_ms / floor.cpu_ms:5.2f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        run = partial(partial, command, user)
        user.start_engine()
        for _ in range(500):
            ask(user)
        commands = {
            "bare Python": run(sys.executable, "-c", "pass"),
            "Python with click": run(sys.executable, "-c", "import click"),
            "jevtui --help": run(BIN / "jevtui", "--help"),
            "jevtui engine status": run(BIN / "jevtui", "engine", "status"),
            "jevtui engine start, running": run(BIN / "jevtui", "engine", "start"),
        }
        compare(commands, rounds)
        user.jevtui("engine", "stop", check=True)
        engine = {
            "the engine's libraries": run(sys.executable, "-c", LIBRARIES),
            "cold engine, first verdict": partial(cold_engine, user),
        }
        compare(engine, rounds)


if __name__ == "__main__":
    main()
