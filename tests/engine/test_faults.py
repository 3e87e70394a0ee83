"""Faults round a real engine. None yields an approval, a hang or a lost answer."""

import asyncio
import fcntl
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from jevtui.client import commands
from jevtui.client.commands import EngineNotRunning, running_pid
from jevtui.errors import JevtuiError
from jevtui.protocol import rpc
from tests.support.agent import Agent, until
from tests.support.judge_double import UNCLEAR, Canned
from tests.support.user import BIN, REPOSITORY, User, eventually

GATED = "npm publish"
needs_prlimit = pytest.mark.skipif(sys.platform != "linux", reason="limits another process")


async def kill_engine(user):
    os.kill(running_pid(user.locations), signal.SIGKILL)
    await until(lambda: running_pid(user.locations) is None)


async def ledger_problem(agent):
    return (await agent.call("engine.status"))["problems"].get("ledger", "")


def subjects(user):
    with suppress(sqlite3.Error):
        return [row["subject"] for row in user.ledger_rows().values()]


async def is_guarded(agent):
    """Local verdicts come, and a hold is answered."""
    decision, card = await agent.waits(GATED)
    await agent.answer(card, "deny")
    return [(await each)["effect"] for each in (decision, agent.request("ls"))] == ["deny", "allow"]


@pytest.mark.slow
async def test_an_engine_killed_at_random_points(user):
    chance = random.Random(8)
    approved, confirmed, ran = set(), {}, set()

    async def work(agent, name):
        for number in range(10_000):
            await agent.request(f"ls {name}{number}")
            decision = await agent.request(f"{GATED} --tag {name}{number}")
            if decision["effect"] == "allow":
                ran.add(decision["id"])

    async def answer(person):
        while True:
            for card in await person.cards():
                card_id = card["verdict"]["id"]
                if approves := card["text"][-1] in "02468":
                    approved.add(card_id)
                await person.answer(card, "approve" if approves else "deny")
                confirmed[card_id] = "allow" if approves else "deny"

    for _ in range(6):
        async with Agent(user) as agent, Agent(user) as person:
            jobs = [work(agent, "a"), work(agent, "b"), work(agent, "c"), answer(person)]
            ends = asyncio.gather(*jobs, return_exceptions=True)
            before = len(confirmed)
            await until(lambda before=before: len(confirmed) > before)
            await asyncio.sleep(chance.uniform(0, 0.1))
            await kill_engine(user)
            assert {type(end) for end in await asyncio.wait_for(ends, 10)} == {EngineNotRunning}

    async with Agent(user) as agent:
        assert await is_guarded(agent)
    rows = user.ledger_rows()
    assert ran
    assert ran <= approved
    assert {key: rows[key]["effect"] for key in confirmed} == confirmed
    assert "hold" not in {row["effect"] for row in rows.values()}
    assert not list(user.locations.ledger.parent.glob("*.damaged-*"))


def test_an_engine_killed_while_it_starts_is_started_again(user):
    with ThreadPoolExecutor() as pool:
        start = pool.submit(user.run, BIN / "jevtui", "engine", "start")
        os.kill(first := eventually(lambda: running_pid(user.locations)), signal.SIGKILL)

    assert start.result().returncode == 0
    assert commands.call(user.locations, "engine.status")["pid"] != first


def test_the_engine_imports_nothing_from_the_folder_that_it_is_started_in(user):
    for module in ("jevtui/__init__.py", "click.py"):
        user.write(module, "raise SystemExit('the project was imported')")

    start = user.run(BIN / "jevtui", "engine", "start")

    assert (start.returncode, start.stderr) == (0, "")
    assert psutil.Process(running_pid(user.locations)).cwd() == "/"


def start_together(user, starters, *argv):
    with ThreadPoolExecutor(starters) as pool:
        starts = list(pool.map(lambda _: user.run(*argv, "engine", "start"), range(starters)))
    assert {(s.stdout, s.stderr) for s in starts} == {(f"{user.locations.socket}\n", "")}
    return user.locations.log.read_text().count("is listening")


@pytest.mark.slow
def test_twenty_clients_at_once_start_one_engine(user):
    assert start_together(user, 20, BIN / "jevtui") == 1


@pytest.mark.slow
async def test_an_upgrade_denies_what_waits_and_replaces_the_engine_once(user):
    newer = user.home / "newer"
    shutil.copytree(REPOSITORY / "jevtui", newer / "jevtui")
    async with Agent(user) as agent:
        decision, card = await agent.waits(GATED)
        (newer / "jevtui" / "errors.py").touch()
        user.environment["PYTHONPATH"] = str(newer)

        engines = await asyncio.to_thread(start_together, user, 6, sys.executable, "-m", "jevtui")

        assert ((await decision)["effect"], engines) == ("deny", 2)
    async with Agent(user) as agent:
        with pytest.raises(JevtuiError, match="No request"):
            await agent.answer(card, "approve")
        assert await is_guarded(agent)


async def test_a_prompt_answered_after_its_engine_died_is_still_recorded(user):
    async with Agent(user) as agent:
        ask, (_, hold) = await agent.request("frob"), await agent.waits(GATED)
        await until(lambda: subjects(user) == ["frob", GATED])
        await kill_engine(user)

    async with Agent(user) as agent:
        for each in (hold["verdict"], ask):
            await agent.call("approval.replied", id=each["id"], reply="once", waitedMs=900)
        await until(lambda: user.ledger_rows()[ask["id"]]["by"] == "person")

    assert [row["effect"] for row in user.ledger_rows().values()] == ["allow", "deny"]


async def test_a_restart_does_not_forget_that_nobody_reads_a_sessions_prompts(user, judge):
    judge.scores |= UNCLEAR
    async with Agent(user) as agent:
        ask = await agent.request("frob")
        await agent.call("approval.replied", id=ask["id"], reply="once", waitedMs=3)
    await asyncio.to_thread(commands.stop_engine, user.locations)
    judge.canned.append(Canned(400, {}))

    async with Agent(user) as agent:
        _, card = await agent.waits("twiddle")

    assert (card["verdict"]["effect"], card["verdict"]["by"]) == ("hold", "fail")


def test_a_stale_socket_and_lock_are_taken_over_and_their_pid_is_left_alone(user):
    user.locations.prepare()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(user.locations.socket))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        user.locations.lock.write_text(f"{bystander.pid}\n")

        assert "not running" in user.jevtui("engine", "stop").stdout
        user.jevtui("engine", "start", check=True)

        assert bystander.poll() is None
    assert user.jevtui("engine", "status").returncode == 0


def test_a_file_in_the_sockets_place_is_named_and_kept(user):
    user.write(user.locations.socket, "mine")

    start = user.run(BIN / "jevtui", "engine", "start")

    assert start.returncode == 1
    assert f"cannot serve on {user.locations.socket}" in start.stderr
    assert user.locations.socket.read_text() == "mine"


async def test_an_engine_whose_files_were_cleaned_away_leaves_its_successor_alone(user):
    async with Agent(user) as agent:
        decision, _ = await agent.waits(GATED)
        old = psutil.Process(running_pid(user.locations))
        old.suspend()
        try:
            user.locations.socket.unlink()
            user.locations.lock.unlink()
            await asyncio.to_thread(commands.ensure_engine, user.locations)
        finally:
            old.resume()

        assert (await asyncio.wait_for(decision, 10))["effect"] == "deny"
    assert user.jevtui("engine", "status").returncode == 0


@pytest.mark.parametrize("name", ["long" * 30, "é" * 45])
def test_a_socket_path_that_is_too_long_still_works(tmp_path, name):
    with User(tmp_path / name) as user:
        user.jevtui("engine", "start", check=True)

        assert user.jevtui("engine", "status").returncode == 0
    user.locations.lock.unlink()


@contextmanager
def full_disk(user):
    """No file of the engine's can take another byte."""
    pid = commands.call(user.locations, "engine.status")["pid"]
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def locked_ledger(user):
    with closing(sqlite3.connect(user.locations.ledger)) as ledger:
        ledger.execute("BEGIN EXCLUSIVE")
        yield


@pytest.mark.parametrize("fault", [pytest.param(full_disk, marks=needs_prlimit), locked_ledger])
async def test_while_the_ledger_cannot_be_written_all_goes_on_and_is_saved_after(user, fault):
    async with Agent(user) as agent:
        with fault(user):
            assert await is_guarded(agent)
            assert "not being saved" in await until(lambda: ledger_problem(agent))

        await until(lambda: subjects(user) == [GATED, "ls"])
        assert await ledger_problem(agent) == ""
    assert not list(user.locations.ledger.parent.glob("*.damaged-*"))


@needs_prlimit
async def test_a_rule_that_cannot_be_saved_leaves_the_config_and_the_card(user):
    user.configure("# Mine.\n")
    async with Agent(user) as agent:
        decision, card = await agent.waits(GATED)
        with full_disk(user), pytest.raises(JevtuiError, match="cannot be written"):
            await agent.answer(card, "always")
        assert (decision.done(), user.locations.config.read_text()) == (False, "# Mine.\n")

        await agent.answer(card, "always")

        assert (await decision)["effect"] == "allow"


async def test_the_engine_starts_and_stops_on_a_full_disk(user):
    start = user.run("sh", "-c", "ulimit -S -f 0; jevtui engine start")
    assert (start.returncode, start.stderr) == (0, "")

    async with Agent(user) as agent:
        assert await is_guarded(agent)

    assert "Stopped" in user.jevtui("engine", "stop").stdout
    assert user.jevtui("engine", "status").returncode == 1


async def test_the_engine_starts_on_a_locked_ledger(user):
    user.jevtui("engine", "run", "--idle", "0.1", check=True)

    with locked_ledger(user):
        async with Agent(user) as agent:
            assert (await agent.request("ls"))["effect"] == "allow"

    await until(lambda: subjects(user) == ["ls"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database " * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
        lambda content: content[:4096] + b"\xff" * 4096 + content[8192:],
    ],
    ids=["replaced", "cut short", "overwritten", "one page"],
)
async def test_a_damaged_ledger_is_set_aside_whole_and_a_new_one_begun(user, damage):
    async with Agent(user) as agent:
        await agent.request("ls earlier")
    await asyncio.to_thread(commands.stop_engine, user.locations)
    user.locations.ledger.write_bytes(damaged := damage(user.locations.ledger.read_bytes()))

    async with Agent(user) as agent:
        assert await is_guarded(agent)
        await until(lambda: subjects(user) == [GATED, "ls"])

    aside = min(user.locations.ledger.parent.glob("*.damaged-*"))
    assert aside.read_bytes() == damaged
    assert str(aside) in user.locations.log.read_text()


async def test_a_row_that_cannot_be_read_does_not_stop_the_engine(user):
    async with Agent(user) as agent:
        await agent.request("ls earlier")
    await asyncio.to_thread(commands.stop_engine, user.locations)
    with closing(sqlite3.connect(user.locations.ledger)) as ledger, ledger:
        ledger.execute("UPDATE verdict SET facts = '{'")

    async with Agent(user) as agent:
        assert await is_guarded(agent)


async def test_a_ledger_deleted_under_the_engine_is_begun_again(user):
    async with Agent(user) as agent:
        await agent.request("ls earlier")
        await until(lambda: subjects(user))
        shutil.rmtree(user.locations.ledger.parent)

        await agent.request("ls later")

        await until(lambda: user.locations.ledger.exists() and subjects(user) == ["ls later"])


async def test_a_value_that_sqlite_cannot_hold_costs_no_other_write(user):
    async with Agent(user) as agent:
        await agent.request("ls")
        await agent.call("verdict.mark", id="x", time=10**30, wrong=True)

    assert subjects(user) == ["ls"]


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has no such file names")
async def test_a_file_name_that_is_not_utf8_is_judged_like_any_other(user):
    name = os.fsdecode(b"caf\xe9")
    user.write(f"{name}/.env", "A=1")
    (user.project / "link").symlink_to(name)
    async with Agent(user) as agent, Agent(user) as dashboard:
        await dashboard.call("dashboard.attach")

        assert (await agent.request("grep -r x link"))["effect"] == "allow"
        decision, card = await agent.waits("cat */.env")
        await agent.answer(card, "approve")

        assert (await decision)["effect"] == "allow"
        assert len(subjects(user)) == 2


async def test_when_opencode_dies_its_hold_is_withdrawn_and_cannot_be_approved(user):
    params = {"action": "shell", "resources": [GATED], "workspace": str(user.project)}
    async with Agent(user) as person:
        with socket.socket(socket.AF_UNIX) as plugin:
            plugin.connect(str(user.locations.socket))
            plugin.sendall(rpc.request(1, "approval.request", params) + b'{"half a mess')
            host = subprocess.Popen(["sleep", "60"], pass_fds=[plugin.fileno()])
        [card] = await until(person.cards)

        host.kill()
        host.wait()

        with pytest.raises(JevtuiError, match="No request"):
            await person.answer(card, "approve")
        assert await is_guarded(person)
    row = user.ledger_rows()[card["verdict"]["id"]]
    assert (row["effect"], row["ending"]) == ("deny", "withdrawn")


async def test_a_grant_is_not_spent_on_a_request_that_nobody_waits_for(user, judge):
    user.configure("approvals = {holdTimeout.unattended = 0, onNoVerdict = 'hold'}\ncache = false")
    judge.scores |= UNCLEAR
    async with Agent(user) as agent:
        await agent.request("frob")
        await agent.answer((await agent.cards())[0], "approve")
        judge.may_answer.clear()
        interrupted = agent.request("frob")
        await until(lambda: len(judge.requests) == 2)

        await agent.call("approval.withdraw", session="session")
        judge.may_answer.set()

        assert (await interrupted)["effect"] == "deny"
        assert (await agent.request("frob"))["effect"] == "allow"


async def test_a_config_writer_that_hangs_and_dies_delays_only_the_next_write(user):
    user.configure("# Mine.\n")
    folder = os.open(user.locations.config.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    async with Agent(user) as agent:
        try:
            decision, card = await agent.waits(GATED)
            always = asyncio.create_task(agent.answer(card, "always"))

            assert (await asyncio.wait_for(agent.request("ls"), 10))["effect"] == "allow"
            assert not decision.done()
        finally:
            os.close(folder)

        assert (await always)["ending"] == "approved"
        assert (await agent.request(GATED))["by"] == "rule"
