"""Times each kind of input at a usual size, at ten times that, and past its limit.

    python -m benchmarks.limits

Each case gets an engine of its own, with no judge, and is sent through the socket. The time is the
least of three round trips, and the memory is how far the engine's peak resident size rose above
that of one which answered the smallest such input. A hold is denied at once.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jevtui.client.commands import call
from jevtui.errors import JevtuiError
from tests.support.crowd import history
from tests.support.user import User, eventually

Call = tuple[str, dict[str, object]]
LINE = "    total = sum(each.price for each in basket)  # before tax\n"
# A child's peak starts at its parent's size, so the engine is the child of a small process.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-P", "-m", "jevtui", "engine", "run"])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


class Kind(NamedTuple):
    name: str
    usual: int
    too_many: int
    make: Callable[[int], Call]


def approval(action: str, resources: list[str], **more: object) -> Call:
    return "approval.request", {
        "action": action,
        "resources": resources,
        "hostEffect": "ask",
    } | more


def shell(command: str) -> Call:
    return approval("shell", [command])


def result(lines: int) -> Call:
    return "result.guard", {"tool": "read", "source": "a.py", "texts": [LINE * lines]}


def rules(count: int) -> Call:
    own = [{"action": "shell", "resource": f"x{n} *", "effect": "allow"} for n in range(count)]
    return approval("shell", ["cat a | wc -l"], hostRules=own)


KINDS = [
    Kind("parts of a command", 10, 20_000, lambda n: shell("cat src/app.py;" * n)),
    Kind("words of a command", 50, 100_000, lambda n: shell("echo" + " x" * n)),
    Kind("levels of nesting", 2, 10_000, lambda n: shell("echo $(" * n + "ls" + ")" * n)),
    Kind("lines of a here-document", 300, 50_000, lambda n: shell(f"wc <<'E'\n{LINE * n}E")),
    Kind("OpenCode's rules", 30, 100_000, rules),
    Kind("files of an edit", 10, 100_000, lambda n: approval("edit", [*map(str, range(n))])),
    Kind("lines of a diff", 300, 300_000, lambda n: approval("edit", ["a"], detail=f"+{LINE}" * n)),
    Kind("lines of a result", 1000, 300_000, result),
    Kind("calls in a history", 100, 5000, lambda n: ("compaction.prune", {"messages": history(n)})),
]


def outcome_of(user: User, method: str, params: dict[str, object]) -> str:
    try:
        answer = call(user.locations, method, workspace=str(user.project), **params)
    except JevtuiError as error:
        return f"refused: {error}"
    if answer and answer.get("effect") == "deny":
        return "held: " + answer["message"].partition("in time. ")[2].partition(" Do not")[0]
    return ""


def measure(user: User, method: str, params: dict[str, object]) -> tuple[float, int, str]:
    """Milliseconds, the engine's peak in bytes, and what stopped the request if anything did."""
    argv = [sys.executable, "-c", MEASURED]
    with subprocess.Popen(argv, cwd=os.sep, env=user.environment, stdout=subprocess.PIPE) as engine:
        try:
            eventually(user.locations.socket.exists)
            call(user.locations, "offers.list", workspace=str(user.project))
            times = []
            for _ in range(3):
                started = time.perf_counter()
                outcome = outcome_of(user, method, params)
                times.append((time.perf_counter() - started) * 1000)
        finally:
            user.jevtui("engine", "stop")
        return min(times), int(engine.communicate()[0]), outcome


def main() -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        user.configure("approvals.holdTimeout.unattended = 0\ncompaction = true")
        # The first engine may have to compile its modules.
        measure(user, *shell("ls"))
        for kind in KINDS:
            _, least, _ = measure(user, *kind.make(1))
            print(f"{kind.name}, from {least / 1e6:.0f} MB")
            for size in (kind.usual, 10 * kind.usual, kind.too_many):
                ms, peak, outcome = measure(user, *kind.make(size))
                print(f"{size:>10,} {ms:8.1f} ms {(peak - least) / 1e6:+6.1f} MB  {outcome}")


if __name__ == "__main__":
    main()
