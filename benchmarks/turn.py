"""Times scripted turns of 100 calls in the real OpenCode, with and without jevtui.

Whole turns vary by more than jevtui adds. So four OpenCodes take their steps in rotation, and a
slow moment falls on all alike: one without jevtui, one with it, a second without, which shows the
noise, and the floor, whose plugin speaks to a Python server that does nothing. A step is timed from
the model's reply to its next request, so OpenCode's start is left out. The model answers at once:
a real one would shrink jevtui's share.

The settings are the defaults, with saving and containment. `--opt-ins` adds a judge, which is the
test double, with its tools, and switches on compaction and find.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from operator import sub
from pathlib import Path
from typing import NamedTuple

from benchmarks.latency import running
from tests.support.chat_model import ChatModel, shell
from tests.support.hosts import V1, V2
from tests.support.judge_double import JudgeDouble
from tests.support.user import User, eventually

HOSTS = {"1": V1, "2": V2}
OPT_INS = "compaction = true\nfind = true"
WAYS = ("without jevtui", "with jevtui", "without, again", "empty engine")
# Nothing but running it tells what it does, so it is contained.
SCRIPT = """
import os, sys
getattr(os, "make" + "dirs")("out", exist_ok=True)
open(os.path.join("out", sys.argv[1]), "w").write("done")
print("finished")
"""


class Turn(NamedTuple):
    steps: list[tuple[str, dict[str, str]]]
    # What the results of a turn that went well hold, and how many of them do.
    sign: str
    signs: int
    is_contained: bool = False


SAFE_CALLS = [
    shell("git status --short"),
    ("read", {"path": "src/app.py"}),
    shell("cat src/app.py | grep -n hello"),
    ("grep", {"pattern": "hello"}),
]
EDITS = [
    ("edit", {"path": "src/count.py", "oldString": f"= {n}\n", "newString": f"= {n + 1}\n"})
    for n in range(100)
]
TURNS = {
    "safe": Turn(SAFE_CALLS * 25, "hello", 75),
    "edits": Turn(EDITS, "Edit", 100),
    "contained": Turn([shell(f"python script.py {n}") for n in range(100)], "finished", 100, True),
}


class TimedModel(ChatModel):
    def __init__(self, steps: Iterable[object], all_waiting: threading.Barrier) -> None:
        super().__init__()
        self.steps.extend(steps)
        self.step_seconds: list[float] = []
        self.may_go = threading.Semaphore(0)
        self.next_in_turn = self
        self._all_waiting = all_waiting
        self._replied: float | None = None

    def reply_to(self, request):
        if not request.get("tools"):
            return super().reply_to(request)
        if self._replied is None:
            self._all_waiting.wait(60)
        else:
            self.step_seconds.append(time.perf_counter() - self._replied)
            self.next_in_turn.may_go.release()
        if self.steps:
            assert self.may_go.acquire(timeout=60)
        else:
            # An OpenCode that is shutting down would slow the others' last steps.
            self._all_waiting.wait(60)
        self._replied = time.perf_counter()
        return super().reply_to(request)


@contextmanager
def empty_engine(user: User) -> Iterator[None]:
    user.jevtui("install", "--yes", check=True)
    socket = user.home / "empty.sock"
    user.set_engine_command("echo", str(socket))
    with running(sys.executable, Path(__file__).with_name("empty_engine.py"), socket):
        eventually(socket.exists)
        yield


def take_turn(turn: Turn, options: argparse.Namespace, way: str, model: TimedModel) -> list[float]:
    is_guarded, host = way == "with jevtui", HOSTS[options.host]
    model.translate = host.step
    with (
        tempfile.TemporaryDirectory() as root,
        User(Path(root)) as user,
        model,
        JudgeDouble() as judge,
        ExitStack() as stack,
    ):
        host.prepare(user)
        user.allow_bubblewrap()
        user.write("script.py", SCRIPT)
        user.write("src/count.py", "count = 0\n")
        user.commit_all()
        config = user.locations.opencode_config / "opencode.json"
        user.write(config, json.dumps(host.config(model.opencode_config)))
        if is_guarded:
            if options.opt_ins:
                user.environment |= judge.environment
                user.configure(OPT_INS)
            user.jevtui("install", "--yes", check=True)
            user.start_engine()
        elif way == "empty engine":
            stack.enter_context(empty_engine(user))
        subprocess.run(
            [host.program, "run", *host.own_server],
            input=b"Do the steps.",
            cwd=user.project,
            env=user.environment,
            capture_output=True,
            check=True,
        )
        results = model.tool_results
        assert sum(turn.sign in result for result in results) == turn.signs, results[-1]
        if is_guarded:
            rows = [row for row in user.json_lines("log") if row["feature"] == "approvals"]
            assert len(rows) == len(turn.steps)
            assert all((row["outcome"] == "contained") == turn.is_contained for row in rows)
        return model.step_seconds


def time_round(turn: Turn, options: argparse.Namespace, number: int) -> list[list[float]]:
    all_waiting = threading.Barrier(len(WAYS))
    models = [TimedModel(turn.steps, all_waiting) for _ in WAYS]
    # Each round goes round the other way, because a step is slowed by the one before it.
    for place, model in enumerate(models):
        model.next_in_turn = models[(place + (-1) ** number) % len(models)]
    models[number % len(models)].may_go.release()
    with ThreadPoolExecutor(len(WAYS)) as pool:
        return list(pool.map(partial(take_turn, turn, options), WAYS, models))


def report(rounds: list[list[list[float]]]) -> None:
    """Each round holds the times of the steps, for each way."""
    bare = [steps for steps, *_ in rounds]
    for way, turns in zip(WAYS, zip(*rounds, strict=True), strict=True):
        ratios = [sum(turn) / sum(other) for turn, other in zip(turns, bare, strict=True)]
        added = statistics.median(map(sub, chain(*turns), chain(*bare)))
        print(
            f"  {way:<16} {statistics.median(map(sum, turns)):5.2f} s"
            f"   {sum(chain(*turns)) / sum(chain(*bare)):.3f}x in all"
            f" ({min(ratios):.3f} to {max(ratios):.3f}), {added * 1000:+.1f} ms for the median step"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turn", choices=TURNS, action="append", help="all of them by default")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--host", choices=HOSTS, default="2", help="the version of OpenCode")
    parser.add_argument("--opt-ins", action="store_true")
    options = parser.parse_args()
    for name in options.turn or TURNS:
        print(name, flush=True)
        report([time_round(TURNS[name], options, number) for number in range(options.rounds)])


if __name__ == "__main__":
    main()
