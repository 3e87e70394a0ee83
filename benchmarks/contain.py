"""Times what containment adds to a command, beside Anthropic's sandbox runtime (`srt`).

jevtui's time is all of it, through the engine's socket: the decision, setting up, the command,
judging its changes, saving the old versions and applying. The two take turns. srt is the npm
package `@anthropic-ai/sandbox-runtime`, and needs socat and ripgrep.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.containing_host import ContainingHost
from tests.support.user import User

SCRIPTS = {
    "changes nothing": ":",
    "edits 3 files": "for n in 0 1 2; do echo $RANDOM >> src/0/file$n.py; done",
}
FILES_IN_A_FOLDER = 10
MANY_FILES = 1_000


async def compare(host: ContainingHost, srt: list[object], runs: int) -> None:
    user = host.user

    async def plain(*argv: object) -> None:
        user.run(*argv, check=True)

    ways = {
        "bare": lambda: plain("bash", "-c", "bash script.sh"),
        "jevtui": lambda: host.run("bash script.sh"),
    }
    if srt:
        ways["srt"] = lambda: plain(*srt, "-c", "bash script.sh")
    for name, script in SCRIPTS.items():
        user.write("script.sh", script)
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(runs):
            for way, run in ways.items():
                started = time.perf_counter()
                await run()
                times[way].append((time.perf_counter() - started) * 1000)
        for figure, pick in (("median", statistics.median), ("fastest", min)):
            bare, ours, *theirs = map(pick, times.values())
            line = f"  {name:<16}{figure:<8} bare {bare:5.1f} ms, jevtui adds {ours - bare:6.1f} ms"
            if theirs:
                added = theirs[0] - bare
                line += f", srt adds {added:6.1f} ms: {(ours - bare) / added:.2f}x"
            print(line)


async def time_each_file(host: ContainingHost, runs: int) -> None:
    """From the command's end to the reply: weighing, saving and applying."""
    scripts = {
        "created": f"mkdir many; cd many; for n in {{1..{MANY_FILES}}}; do echo $n > $n; done",
        "deleted": "rm -r many",
    }
    times: dict[str, list[float]] = {name: [] for name in scripts}
    for _ in range(runs):
        for name, script in scripts.items():
            host.user.write("script.sh", script)
            call, process = await host.start("bash script.sh")
            await process.wait()
            started = time.perf_counter()
            assert await host.finish(call, process) == (0, "")
            times[name].append((time.perf_counter() - started) * 1000 / MANY_FILES)
    for name, each in times.items():
        print(f"  each of {MANY_FILES:,} files {name}: {statistics.median(each):.2f} ms")


async def measure(user: User, rival: Path | None, sizes: list[int], runs: int) -> None:
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": ["~/.ssh", ".env"], "allowWrite": ["."], "denyWrite": []},
    }
    path = user.write(user.home / "srt.json", json.dumps(settings))
    program = rival and rival.absolute() / "node_modules/.bin/srt"
    srt = [program, "--settings", path] if program and program.exists() else []
    user.write(".env", "A=b\n")
    user.commit_all()
    # Or git would still be packing a large commit while the commands are timed.
    user.git("config", "gc.autoDetach", "false")
    async with ContainingHost(user) as host:
        for size in sizes:
            for number in range(size):
                folder, file = divmod(number, FILES_IN_A_FOLDER)
                user.write(f"src/{folder}/file{file}.py", f"number = {number}\n")
            user.commit_all()
            print(f"A project of {size:,} files")
            await compare(host, srt, runs)
        await time_each_file(host, runs=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rival", type=Path, help="a folder with srt installed by npm")
    parser.add_argument("--sizes", nargs="+", type=int, default=[500, 20_000])
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        user.allow_bubblewrap()
        user.start_engine()
        asyncio.run(measure(user, options.rival, options.sizes, options.runs))


if __name__ == "__main__":
    main()
