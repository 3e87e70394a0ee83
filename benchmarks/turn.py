"""Times a scripted turn of 100 safe calls in the real OpenCode, with and without jevtui.

The two alternate. A turn is timed at the scripted model, from its first request to its last, so
OpenCode's start is left out. The model answers at once: a real one would shrink jevtui's share.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.chat_model import ChatModel, shell
from tests.support.user import REPOSITORY, User

PAIRS = 7
STEPS = [
    shell("git status --short"),
    ("read", {"path": "src/app.py"}),
    shell("cat src/app.py | grep -n hello"),
    ("grep", {"pattern": "hello"}),
] * 25


class TimedModel(ChatModel):
    def reply_to(self, request):
        if request.get("tools"):
            self.times.append(time.perf_counter())
        return super().reply_to(request)


def time_turn(*, guarded: bool) -> float:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, TimedModel() as model:
        user.commit_all()
        config = user.locations.opencode_config / "opencode.json"
        user.write(config, json.dumps(model.opencode_config))
        if guarded:
            user.jevtui("install", "--yes", check=True)
            user.jevtui("engine", "start", check=True)
        model.times = []
        model.steps.extend(STEPS)
        subprocess.run(
            [REPOSITORY / "node_modules/.bin/opencode", "run", "--standalone"],
            input=b"Do the steps.",
            cwd=user.project,
            env=user.environment,
            capture_output=True,
            check=True,
        )
        assert sum("hello" in result for result in model.tool_results) == 75
        assert not guarded or len(user.json_lines("log")) == len(STEPS)
        return model.times[-1] - model.times[0]


def main() -> None:
    pairs = [(time_turn(guarded=False), time_turn(guarded=True)) for _ in range(PAIRS)]
    for name, times in zip(("without", "with"), zip(*pairs, strict=True), strict=True):
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(f"{name + ' jevtui':<16} median {statistics.median(times):.2f} s ({spread})")
    print(f"median ratio of a pair: {statistics.median(b / a for a, b in pairs):.3f}")


if __name__ == "__main__":
    main()
