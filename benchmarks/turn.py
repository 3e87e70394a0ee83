"""Times a scripted turn of 100 safe calls in the real OpenCode 2, with and without jevtui.

Whole turns vary by more than jevtui adds. So three OpenCodes take their steps in rotation, and a
slow moment falls on all alike: one without jevtui, one with it, and a second without, which shows
the noise. A step is timed from the model's reply to its next request, so OpenCode's start is left
out. The model answers at once: a real one would shrink jevtui's share.
"""

import json
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.chat_model import ChatModel, shell
from tests.support.hosts import V2
from tests.support.user import User

ROUNDS = 6
WAYS = ("without jevtui", "with jevtui", "without, again")
STEPS = [
    shell("git status --short"),
    ("read", {"path": "src/app.py"}),
    shell("cat src/app.py | grep -n hello"),
    ("grep", {"pattern": "hello"}),
] * 25


class TimedModel(ChatModel):
    def __init__(self, all_started: threading.Barrier) -> None:
        super().__init__()
        self.steps.extend(STEPS)
        self.seconds = 0.0
        self.may_go = threading.Semaphore(0)
        self.next_in_turn = self
        self._all_started = all_started
        self._replied: float | None = None

    def reply_to(self, request):
        if not request.get("tools"):
            return super().reply_to(request)
        if self._replied is None:
            self._all_started.wait(60)
        else:
            self.seconds += time.perf_counter() - self._replied
            self.next_in_turn.may_go.release()
        if self.steps:
            assert self.may_go.acquire(timeout=60)
        self._replied = time.perf_counter()
        return super().reply_to(request)


def take_turn(way: str, model: TimedModel) -> float:
    is_guarded = way == "with jevtui"
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, model:
        user.commit_all()
        config = user.locations.opencode_config / "opencode.json"
        user.write(config, json.dumps(model.opencode_config))
        if is_guarded:
            user.jevtui("install", "--yes", check=True)
            user.jevtui("engine", "start", check=True)
        subprocess.run(
            [V2.program, "run", *V2.own_server],
            input=b"Do the steps.",
            cwd=user.project,
            env=user.environment,
            capture_output=True,
            check=True,
        )
        assert sum("hello" in result for result in model.tool_results) == 75
        assert not is_guarded or len(user.json_lines("log")) == len(STEPS)
        return model.seconds


def time_round(number: int) -> list[float]:
    all_started = threading.Barrier(len(WAYS))
    models = [TimedModel(all_started) for _ in WAYS]
    # Each round goes round the other way, because a step is slowed by the one before it.
    for place, model in enumerate(models):
        model.next_in_turn = models[(place + (-1) ** number) % len(models)]
    models[number % len(models)].may_go.release()
    with ThreadPoolExecutor(len(WAYS)) as pool:
        return list(pool.map(take_turn, WAYS, models))


def main() -> None:
    rounds = [time_round(number) for number in range(ROUNDS)]
    for way, times in zip(WAYS, zip(*rounds, strict=True), strict=True):
        ratios = [seconds / each[0] for seconds, each in zip(times, rounds, strict=True)]
        print(
            f"{way:<16} {statistics.median(times):5.2f} s   {statistics.median(ratios):.3f}x"
            f" ({min(ratios):.3f} to {max(ratios):.3f})"
        )


if __name__ == "__main__":
    main()
