"""Times saving beside OpenCode's own snapshot, on the same repository in the same run.

    python -m benchmarks.saving [FILES ...]

OpenCode's figure is what its snapshots add to a step: the real OpenCode 2 takes the same steps with
them on and with them off, in rotation. jevtui's are taken at its socket. A save is the time of the
request that saves, less that of a like request with nothing to save (a reset is held, so it is
timed from its approval). "With its result" adds what saving costs the reply to the call's result.
The rest of the comparison with the disk follows that reply. "In all" adds it too, which is what a
next call would wait for if the model took no time.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, count
from pathlib import Path
from unittest import mock

from benchmarks.figures import percentiles
from benchmarks.turn import TimedModel
from tests.support.agent import Agent
from tests.support.chat_model import shell
from tests.support.hosts import V2
from tests.support.trees import sh, write
from tests.support.user import User

STEPS, ROUNDS, RESETS = 10, 40, 7
CALLS = count()
STAGES = "{}; with its result, {}; in all, {}"


def name_of(number: int) -> str:
    return f"packages/p{number // 500}/d{number // 25 % 20}/f{number}.py"


def plant(project: Path, files: int) -> None:
    write(project, {name_of(n): f"value_{n % 2000} = 1\n" * 100 for n in range(files)})
    sh(project, "git init -q && git add -A && git -c gc.auto=0 commit -qm all")
    # Git reads in full any file that is as young as its index.
    time.sleep(1.1)
    sh(project, "git status")


def snapshot_ms(project: Path) -> float:
    def take_turn(is_on: bool, model: TimedModel) -> float:
        with tempfile.TemporaryDirectory() as root, User(Path(root)) as user, model:
            config = model.opencode_config | {"snapshots": is_on}
            user.write(user.locations.opencode_config / "opencode.json", json.dumps(config))
            command = [V2.program, "run", *V2.own_server]
            options = {"cwd": project, "env": user.environment, "capture_output": True}
            subprocess.run(command, input=b"Do the steps.", check=True, **options)
            assert any(user.locations.opencode_data.glob("snapshot/*")) == is_on
            return sum(model.step_seconds) * 1000 / STEPS

    all_started = threading.Barrier(2)
    steps = [shell(f"echo {n} >> {name_of(n)}") for n in range(STEPS)]
    models = [TimedModel(steps, all_started) for _ in range(2)]
    for model, other in zip(models, reversed(models), strict=True):
        model.next_in_turn = other
    models[0].may_go.release()
    with ThreadPoolExecutor(2) as pool:
        on, off = pool.map(take_turn, (True, False), models)
    return on - off


async def timed_call(agent: Agent, resources: list[str], action: str, work=None, *, is_held=False):
    """The milliseconds of the request, or from its approval, of the result, and of the rest."""
    origin = {"workspace": str(agent.user.project), "session": "s", "call": str(next(CALLS))}
    started = time.perf_counter()
    if is_held:
        decision, card = await agent.waits(resources[0], **origin)
        started = time.perf_counter()
        answering = asyncio.create_task(agent.answer(card, "approve"))
        reply = await decision
    else:
        reply = await agent.request(resources[0], action, resources=resources, **origin)
    before = time.perf_counter() - started
    assert reply["effect"] == "allow", reply
    if is_held:
        await answering
    if work:
        work()
    started = time.perf_counter()
    await agent.call("result.guard", **origin, tool=action, source="", texts=[""], exitCode=0)
    replied = time.perf_counter()
    await agent.request("ls", session="s")
    return before * 1000, (replied - started) * 1000, (time.perf_counter() - replied) * 1000


def added(with_saving, without) -> list[float]:
    """The running total over the three stages."""
    medians = [map(statistics.median, zip(*each, strict=True)) for each in (with_saving, without)]
    return list(accumulate(more - less for more, less in zip(*medians, strict=True)))


async def measure(user: User, files: int) -> None:
    project, snapshot = user.project, snapshot_ms(user.project)
    print(f"{files:,} files: OpenCode's snapshot adds {snapshot:.0f} ms to a step")
    user.configure(f'[projects."{project}"]\ntrusted = true\n')
    names = [name_of(n * (files // 10)) for n in range(10)]

    def change() -> None:
        write(project, {name: os.urandom(2000).hex() for name in names})

    async with Agent(user) as agent:
        edits, reads, resets, pushes = [], [], [], []
        for _ in range(ROUNDS):
            change()
            edits.append(await timed_call(agent, names, "edit", change))
            reads.append(await timed_call(agent, names, "read"))
        totals = (f"{ms:.1f} ms" for ms in added(edits, reads))
        print("  ten named files:", STAGES.format(*totals))

        for _ in range(RESETS):
            change()
            reset = lambda: sh(project, "git reset --hard; sleep 1; git status")  # noqa: E731
            resets.append(
                await timed_call(agent, ["git reset --hard"], "shell", reset, is_held=True)
            )
            pushes.append(await timed_call(agent, ["git push --force"], "shell", is_held=True))
        totals = (f"{ms:.0f} ms ({ms / snapshot:.2f}x)" for ms in added(resets, pushes))
        print("  git reset --hard, against the snapshot:", STAGES.format(*totals))
        assert len((await agent.call("changes.list"))[0]["paths"]) == len(names)

        async def verdicts(until) -> list[float]:
            times = []
            while not until(times):
                times.append((await timed_call(agent, ["ls"], "shell"))[0])
                await asyncio.sleep(0.002)
            return times

        quiet = await verdicts(lambda times: len(times) == 200)
        write(project, {"large.bin": os.urandom(100 * 2**20)})
        large = {"100 MB": "echo > large.bin", "5,000 files": "mv packages/p? src"}
        for what, command in large.items():
            saving = asyncio.create_task(timed_call(agent, [command], "shell"))
            busy = await verdicts(lambda _, saving=saving: saving.done())
            print(
                f"  saving {what}: {saving.result()[0]:.0f} ms; meanwhile another verdict takes "
                "{:.1f} ms, p99 {:.1f} (otherwise {:.1f}, p99 {:.1f})".format(
                    *percentiles(busy), *percentiles(quiet)
                )
            )


def main() -> None:
    for files in map(int, sys.argv[1:] or (5000, 100_000)):
        with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
            plant(user.project, files)
            with mock.patch.dict(os.environ, user.environment, clear=True):
                asyncio.run(measure(user, files))


if __name__ == "__main__":
    main()
