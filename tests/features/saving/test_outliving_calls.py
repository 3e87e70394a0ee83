"""A call that has no clean end is credited with its own changes, and with nobody else's."""

import asyncio
import os
import subprocess
import sys

import pytest

from jevtui.client.commands import stop_engine
from tests.support.acting import Actor
from tests.support.agent import until
from tests.support.trees import GIT_ENVIRONMENT, sh, tree_of


@pytest.fixture
def start(actor, project, tmp_path):
    """Starts a command as OpenCode's background tool does. Its `read` waits for `go_on`."""
    started, session = [], f"session of {tmp_path}"

    async def start(command):
        origin = {"workspace": str(project), "session": session, "call": "background"}
        assert (await actor.request(command, **origin))["effect"] == "allow"
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=project,
            env=os.environ | GIT_ENVIRONMENT | {"OPENCODE_SESSION_ID": session},
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        started.append(process)
        await actor.call("result.guard", **origin, tool="shell", source=command, texts=[""])
        return process

    yield start
    for process in started:
        go_on(process)


def go_on(process):
    if process.poll() is None:
        process.communicate(b"\n")


async def listed(actor):
    return {change["subject"]: change["paths"] for change in await actor.changes()}


async def is_settled(actor, subject):
    """Whether there is such a change, and it will take in no more."""
    ids = [change["id"] for change in await actor.changes() if change["subject"] == subject]
    return ids and (await actor.call("changes.show", id=ids[0]))["isFinished"]


async def test_later_work_is_not_undone_with_a_command_that_runs_on(actor, user, project, start):
    command = "git stash -q; read"
    process = await start(command)
    await until(lambda: is_settled(actor, command))
    await actor.write("src/b.py", "by another call")
    assert f"during: {command}" not in await listed(actor)
    user.write(".gitignore", "by the person")

    changes = await listed(actor)
    assert changes[f"during: {command}"] == [".gitignore"]
    assert not {".gitignore", "src/b.py"} & set(changes[command])
    await actor.undo((await actor.changes())[-1])
    texts = [(project / name).read_text() for name in ("a.txt", "src/b.py", ".gitignore")]
    assert texts == ["edited\n", "by another call", "by the person"]

    go_on(process)
    await until(lambda: is_settled(actor, f"during: {command}"))
    user.write("a.txt", "after it ended")
    assert (await listed(actor))[f"during: {command}"] == [".gitignore"]


async def test_what_it_destroys_later_comes_back_even_after_a_restart(actor, user, project, start):
    command = "echo > notes.md; read; rm -r src"
    process = await start(command)
    await until(lambda: is_settled(actor, command))
    before = tree_of(project)
    await asyncio.to_thread(stop_engine, user.locations)
    async with Actor(user) as later:
        await later.changes()
        go_on(process)
        await until(lambda: is_settled(later, f"during: {command}"))
        await later.write("src/b.py", "written again")
        await later.undo_all()

    assert tree_of(project) == before | {"notes.md": ("0o100644", b"my notes\n")}


async def test_a_plain_undo_passes_over_what_may_be_the_persons(actor, user, project, start):
    command = "echo > notes.md; read"
    await start(command)
    await until(lambda: is_settled(actor, command))
    user.write("notes.md", "by the person")

    shown = await actor.call("changes.show")
    assert shown["change"]["subject"] == command
    assert [item["state"] for item in shown["items"]] == ["changed since"]


async def test_one_that_ends_at_once_is_one_change(actor, user, start):
    go_on(await start("sed -i d a.txt notes.md"))
    await until(lambda: is_settled(actor, "sed -i d a.txt notes.md"))
    user.write("a.txt", "by the person")

    assert list(await listed(actor)) == ["sed -i d a.txt notes.md"]


@pytest.mark.parametrize(("command", "more"), [("rm -r src &", {"exitCode": 0}), ("rm -r src", {})])
async def test_one_whose_processes_cannot_be_found_is_still_undone(actor, project, command, more):
    before = tree_of(project)
    await actor.request(command, call="c")
    origin = {"workspace": str(project), "session": "session", "call": "c"}
    await actor.call("result.guard", **origin, tool="shell", source=command, texts=[""], **more)
    sh(project, "rm -r src")
    await actor.undo_all()

    assert tree_of(project) == before


async def test_a_call_that_is_interrupted_at_its_prompt_is_no_change(actor, user):
    await actor.request("rm notes.md", call="c")
    user.write("notes.md", "typed meanwhile")
    await actor.call("approval.withdraw", session="session")

    async def is_forgotten():
        return not await actor.changes()

    await until(is_forgotten)


HOST = """
import json, socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
params = {"workspace": sys.argv[2], "session": "killed", "call": "c", "hostEffect": "ask"}
params |= {"action": "edit", "resources": ["a.txt"]}
request = {"jsonrpc": "2.0", "id": 1, "method": "approval.request", "params": params}
connection.sendall(json.dumps(request).encode() + b"\\n")
replies = map(json.loads, connection.makefile())
assert next(each for each in replies if each.get("id") == 1)["result"]["effect"] == "allow"
open(sys.argv[2] + "/a.txt", "w").write("by the call")
"""


@pytest.mark.slow
async def test_a_call_ends_with_the_opencode_that_made_it(actor, user, project):
    subprocess.run([sys.executable, "-c", HOST, user.locations.socket, project], check=True)

    await until(lambda: is_settled(actor, "edit a.txt"))
