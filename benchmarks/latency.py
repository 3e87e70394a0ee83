"""Times a verdict through the plugin's connection, and a card on a real terminal."""

import asyncio
import json
import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.figures import report
from jevtui.opencode.install import REVIEW_RULES
from tests.support.agent import Agent
from tests.support.judge_double import JudgeDouble
from tests.support.user import BIN, User, eventually

HERE = Path(__file__).parent
CALLS, CARDS = 3000, 40
READ_ONLY = "cd src && cat app.py | grep -n hello"
JUDGED = "cd src && frobnicate app.py | grep -n hello"
LARGE = "cat <<'E' | wc -l\n" + "one line of a generated file\n" * 2000 + "E"


@contextmanager
def running(*argv: str | Path, **options: object) -> Iterator[None]:
    process = subprocess.Popen(argv, **options)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def time_verdicts(user: User) -> None:
    floor_socket = user.home / "floor.sock"
    stock = [{"action": "*", "resource": "*", "effect": "allow"}]
    stock += [rule | {"stock": True} for rule in REVIEW_RULES]

    def case(socket: Path, command: str) -> dict[str, object]:
        params = {"action": "shell", "resources": [command], "workspace": str(user.project)}
        origin = {"session": "s", "task": "Find the greeting.", "hostEffect": "ask"}
        return {"socket": str(socket), "params": params | origin | {"hostRules": stock}}

    cases = {
        "floor": case(floor_socket, READ_ONLY),
        "local verdict": case(user.locations.socket, READ_ONLY),
        "cached verdict": case(user.locations.socket, JUDGED),
        "local verdict, 58 kB command": case(user.locations.socket, LARGE),
    }
    with running(sys.executable, HERE / "floor.py", floor_socket):
        eventually(floor_socket.exists)
        job = json.dumps({"calls": CALLS, "cases": cases})
        done = user.run("node", HERE / "round_trips.js", input=job, check=True, timeout=600)
    floor, *runs = json.loads(done.stdout)
    assert [run["by"] for run in runs] == ["local", "cache", "local"]
    report("floor", floor["times"])
    for run in runs:
        report(run["name"], run["times"], floor["times"])


def read_until(terminal: int, text: str) -> None:
    seen = b""
    while text.encode() not in seen:
        assert select.select([terminal], [], [], 20)[0], f"{text!r} never appeared"
        seen += os.read(terminal, 1 << 16)


async def time_cards(user: User) -> None:
    terminal, far_end = pty.openpty()
    termios.tcsetwinsize(far_end, (40, 48))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    times = []
    with running(BIN / "jevtui", cwd=user.project, env=user.environment, **streams):
        read_until(terminal, "untrusted")
        async with Agent(user) as agent:
            for number in range(CARDS):
                started = time.perf_counter()
                decision = agent.request(f"sudo card{number}x")
                await asyncio.sleep(0)
                # Only a card shows the reason.
                read_until(terminal, "raises privilege")
                times.append((time.perf_counter() - started) * 1000)
                await agent.answer((await agent.cards())[0], "approve")
                await decision
                while select.select([terminal], [], [], 0.25)[0]:
                    os.read(terminal, 1 << 16)
    report("request to card on the terminal", times)
    print(f"  first card {times[0]:.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, JudgeDouble() as judge:
        user.environment |= judge.environment
        user.start_engine()
        time_verdicts(user)
        asyncio.run(time_cards(user))


if __name__ == "__main__":
    main()
