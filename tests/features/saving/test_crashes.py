"""The engine is killed in the middle of a save, and of an undo."""

import asyncio
import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from jevtui.client.commands import running_pid
from tests.support.acting import Actor
from tests.support.agent import until
from tests.support.trees import tree_of, write

FILES = 1500


def rows(user, query):
    with closing(sqlite3.connect(user.locations.saved / "saved.db")) as database:
        return database.execute(query).fetchall()


def kill_when(user, is_under_way):
    """The engine runs only in short bursts between looks, so no speed of machine can miss it."""
    pid, deadline = running_pid(user.locations), time.monotonic() + 60
    os.kill(pid, signal.SIGSTOP)
    try:
        while not is_under_way():
            assert time.monotonic() < deadline
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.002)
            os.kill(pid, signal.SIGSTOP)
    finally:
        os.kill(pid, signal.SIGKILL)
    while running_pid(user.locations) is not None:
        time.sleep(0.01)


@pytest.mark.slow
async def test_a_save_that_is_cut_off_lets_nothing_run_and_spoils_nothing(actor, user, project):
    write(project, {"big.local": os.urandom(40 * 2**20)})
    before = tree_of(project)
    await actor.write("notes.md", "new")
    decision = actor.request("echo > big.local", call="cut")

    def has_begun():
        return sum(path.stat().st_size for path in user.locations.saved.iterdir()) > 3 * 2**20

    await asyncio.to_thread(kill_when, user, has_begun)

    assert isinstance((await asyncio.gather(decision, return_exceptions=True))[0], Exception)
    assert rows(user, "SELECT stage FROM change") == [("done",), ("saving",)]
    assert rows(user, "PRAGMA integrity_check") == [("ok",)]
    async with Actor(user) as later:
        [change] = await later.changes()
        await until(lambda: rows(user, "SELECT count() FROM piece") == [(2,)])
        await later.undo(change)
    assert tree_of(project) == before


@pytest.mark.slow
async def test_an_undo_that_is_cut_off_leaves_whole_files_and_can_be_finished(actor, user, project):
    write(project, {f"data/{number:04}": f"old {number}" for number in range(FILES)})
    write(project, {f"new/{number:04}": f"new {number}" for number in range(FILES)})
    before = tree_of(project)
    await actor.run("cp -r new/. data")
    after = tree_of(project)
    undoing = asyncio.create_task(actor.undo())

    first = project / "data/0000"
    await asyncio.to_thread(kill_when, user, lambda: first.read_text() == "old 0")
    await asyncio.gather(undoing, return_exceptions=True)

    midway = tree_of(project)
    assert before != midway != after
    assert all(midway[name] in (before[name], after[name]) for name in before)
    done = user.jevtui("undo", "--yes")
    assert (done.returncode, "changed since" in done.stdout) == (0, False)
    assert tree_of(project) == before
