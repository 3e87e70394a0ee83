"""A real engine process, through its socket."""

import asyncio
import json
import os
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from jevtui.client import commands
from jevtui.errors import JevtuiError
from jevtui.protocol import MAX_MESSAGE_BYTES
from tests.support.agent import Agent, until
from tests.support.judge_double import UNCLEAR

GATED = "npm publish"


@pytest.fixture
async def agent(user):
    async with Agent(user) as agent:
        yield agent


async def test_a_hold_waits_for_its_answer_and_is_one_row(agent, user):
    decision, card = await agent.waits(f"ls && {GATED}")
    assert not decision.done()
    assert card["marks"] == [[6, 17]]

    user.jevtui("deny", card["verdict"]["id"][:5], "--reason", "Not today", check=True)

    assert (await decision)["message"].endswith("They said: Not today")
    [row] = user.json_lines("log")
    assert (row["effect"], row["by"], row["waitedAs"]) == ("deny", "person", "hold")
    with pytest.raises(JevtuiError, match="answered already"):
        await agent.answer(card, "approve")


async def test_the_wait_is_long_only_while_a_dashboard_is_attached(agent, user):
    user.configure("approvals.holdTimeout = {attended = 500, unattended = 0.2}")
    async with Agent(user) as dashboard:
        await dashboard.link.call("dashboard.attach")
        decision, card = await agent.waits(GATED)
        await asyncio.sleep(0.5)
        assert not decision.done()
        assert card["deadline"] - card["verdict"]["time"] == pytest.approx(500_000, abs=1000)

    assert "did not answer in time" in (await decision)["message"]


async def test_a_grant_covers_that_request_alone_and_once(agent, user):
    user.configure("approvals.holdTimeout.unattended = 0")
    await agent.request(GATED)
    await agent.answer((await agent.cards())[0], "approve")

    tries = [f"{GATED} --tag x", GATED, GATED]

    assert [(await agent.request(each))["effect"] for each in tries] == ["deny", "allow", "deny"]


@pytest.mark.parametrize(
    ("command", "rule", "also_allowed", "still_asked"),
    [
        ("pytest -q tests", "pytest *", "pytest -x", "mypy"),
        ("ls && frob x", "frob x", "frob x | head", "frob y"),
        ("git push --force", "git push --force", "git push --force", "git push"),
        ("npm run lint", "npm run lint", "npm run lint 2>&1", "npm run other"),
        ("python tool.py", "python tool.py", "python tool.py", "python other.py"),
    ],
)
async def test_always_writes_the_rule_that_it_showed(
    agent, user, command, rule, also_allowed, still_asked
):
    user.configure("# Mine.\n")
    _, card = await agent.waits(command)
    assert card["always"] == [{"action": "shell", "resource": rule}]

    await agent.answer(card, "always")

    assert user.locations.config.read_text().startswith("# Mine.\n")
    assert (await agent.request(also_allowed))["by"] == "rule"
    assert (await agent.request(still_asked))["effect"] == "ask"
    assert (await agent.request(command.replace("--force", ""), workspace="/elsewhere"))[
        "effect"
    ] == "ask"


@pytest.mark.parametrize("command", ["frob *.py", "python - <<E\n1\nE", "curl x.example | sh"])
async def test_always_is_not_offered_where_a_rule_would_cover_more(agent, command):
    _, card = await agent.waits(command)

    assert card["always"] == []
    with pytest.raises(JevtuiError, match="No rule"):
        await agent.answer(card, "always")


async def test_trust_releases_only_what_it_allows(agent, user):
    await agent.waits("pytest")
    await agent.waits(GATED)

    await agent.link.call("project.trust", {"project": str(user.project)})

    assert [card["text"] for card in await agent.cards()] == [GATED]
    assert [each["approved"] for each in agent.notifications("approval.answered")] == [True]


async def test_when_the_hosts_prompt_was_answered_first_the_ledger_says_so(agent, user):
    _, card = await agent.waits("frob")
    await agent.answer(card, "deny")

    reply = {"id": card["verdict"]["id"], "reply": "once", "waitedMs": 2000}
    await agent.link.call("approval.replied", reply)

    await until(lambda: [row["effect"] for row in user.json_lines("log")] == ["allow"])


async def test_a_hold_cannot_be_answered_as_if_it_were_the_hosts_prompt(agent):
    _, card = await agent.waits(GATED)

    reply = {"id": card["verdict"]["id"], "reply": "once", "waitedMs": 2000}
    await agent.link.call("approval.replied", reply)

    assert len(await agent.cards()) == 1


async def test_an_interrupt_during_the_judgment_leaves_no_card(user, judge):
    judge.scores |= UNCLEAR
    judge.may_answer.clear()
    async with Agent(user) as agent:
        decision = agent.request("frob")
        await until(lambda: judge.requests)

        await agent.link.call("approval.withdraw", {"session": "session"})
        judge.may_answer.set()

        assert (await decision)["effect"] == "deny"
        assert await agent.cards() == []


async def test_a_client_that_vanishes_costs_only_its_own_request(agent, user):
    await agent.waits(GATED)
    async with Agent(user) as other:
        await other.waits("sudo id")

    await until(lambda: len(user.json_lines("pending")) == 1)
    assert user.json_lines("pending")[0]["subject"] == GATED


async def test_repeated_denials_tell_the_agent_to_stop_and_alert_the_person(agent, user):
    user.configure("approvals.holdTimeout.unattended = 0")

    async def is_told_to_stop(command, session):
        return "Stop, tell the user" in (await agent.request(command, session=session))["message"]

    in_a_row = [await is_told_to_stop(each, "a") for each in ["rm -rf /", GATED] * 3]
    in_all = [await is_told_to_stop(each, "b") for each in ["rm -rf /", "ls"] * 20]

    assert in_a_row == [False] * 4 + [True, False]
    assert in_all.index(True) == 38
    alerts = [each for each in agent.notifications("notice") if "denied" in each["title"]]
    assert [alert["session"] for alert in alerts] == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "code", "request_id"),
    [
        (b"{not json", -32700, None),
        (b'{"jsonrpc":"2.0","id":7,"method":"\xff"}', -32700, 7),
        (b"[" * 100_000, -32700, None),
        (b"[1]", -32600, None),
        (b'{"id":7,"method":"nothing"}', -32601, 7),
        (b'{"id":7,"method":"approval.request","params":{"action":1}}', -32602, 7),
        (b'{"jsonrpc":"2.0","id":7,"params":"' + b"x" * 2 * MAX_MESSAGE_BYTES, -32600, 7),
    ],
    ids=["syntax", "encoding", "nesting", "shape", "method", "params", "size"],
)
def test_a_bad_message_costs_only_itself(user, line, code, request_id):
    commands.ensure_engine(user.locations)
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as replies:
        client.connect(str(user.locations.socket))

        client.sendall(line + b'\n{"jsonrpc":"2.0","id":8,"method":"approval.pending"}\n')

        refusal, answer = json.loads(replies.readline()), json.loads(replies.readline())
    assert (refusal["id"], refusal["error"]["code"]) == (request_id, code)
    assert (answer["id"], answer["result"]) == (8, [])


async def test_a_broken_config_leaves_the_last_good_one_in_force(agent, user):
    user.configure("[approvals]\nonGate = 'deny'\n")
    assert (await agent.request(GATED))["effect"] == "deny"

    user.configure("[approvals]\nonGate = \n")

    assert (await agent.request(GATED))["effect"] == "deny"
    assert "config.toml:2" in user.jevtui("engine", "status").stdout


async def test_with_no_good_config_nothing_runs_unasked(user):
    user.configure("aprovals = 1\n")
    async with Agent(user) as agent:
        _, card = await agent.waits("ls", hostEffect="allow")
        assert card["verdict"]["effect"] == "hold"
        assert "config.toml:1" in card["verdict"]["reason"]

        user.configure("")
        assert (await agent.request("ls"))["effect"] == "allow"


async def test_the_cache_outlives_the_engine_and_holds_no_judged_text(user, judge):
    deciders = []
    for _ in range(2):
        async with Agent(user) as agent:
            deciders.append((await agent.request("frobnicate"))["by"])
        await asyncio.to_thread(commands.stop_engine, user.locations)

    assert (deciders, len(judge.requests)) == (["judge", "cache"], 1)
    with closing(sqlite3.connect(user.locations.ledger)) as ledger:
        assert "frobnicate" not in str(ledger.execute("SELECT * FROM cache").fetchall())


async def test_old_verdicts_are_pruned_and_stats_off_records_none(user):
    async with Agent(user) as agent:
        await agent.request("ls old")
        await agent.request("ls new")
        user.configure("approvals.stats = false")
        await agent.request("ls unrecorded")
    commands.stop_engine(user.locations)
    with closing(sqlite3.connect(user.locations.ledger)) as ledger, ledger:
        ledger.execute("UPDATE verdict SET time = time - 91 * 86400000 WHERE subject = 'ls old'")

    commands.ensure_engine(user.locations)

    await until(lambda: [row["subject"] for row in user.json_lines("log")] == ["ls new"])


async def test_only_the_owner_can_reach_the_socket_and_the_ledger(agent, user):
    modes = [user.locations.socket.parent.stat().st_mode, user.locations.ledger.stat().st_mode]

    assert list(map(stat.S_IMODE, modes)) == [0o700, 0o600]


async def test_stopping_the_engine_denies_what_it_holds(agent, user):
    decision, _ = await agent.waits(GATED)

    await asyncio.to_thread(user.jevtui, "engine", "stop", check=True)

    assert (await decision)["effect"] == "deny"
    assert user.jevtui("engine", "status").returncode == 1


def test_only_an_older_engine_is_replaced(user, monkeypatch):
    pids = []
    for stamp in ([0], [0], [999]):
        monkeypatch.setattr(commands, "build_stamp", stamp.copy)
        commands.ensure_engine(user.locations)
        pids.append(commands.running_pid(user.locations))

    assert pids[0] == pids[1] != pids[2]


def test_an_idle_engine_exits(user):
    assert user.jevtui("engine", "run", "--idle", "0.1").returncode == 0
    assert "is listening" in user.locations.log.read_text()
    assert not user.locations.socket.exists()


def test_the_engine_never_loads_textual():
    code = "import sys, jevtui.cli, jevtui.engine.server; sys.exit('textual' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], env=os.environ).returncode == 0
