"""jevtui reads what the real programs write."""

from jevtui.opencode.models import most_used
from jevtui.opencode.transcript import read_entries
from tests.support.chat_model import LAST_WORDS, shell
from tests.support.hosts import both_hosts, only_version_1
from tests.support.user import eventually


async def shown(user, session):
    entries, _ = await read_entries(user.locations.opencode_storage, session, 40)
    assert not [each for each in entries if "unknown" in each.text or "cannot be read" in each.text]
    return [(each.tool or each.kind, each.text) for each in entries if each.kind != "event"]


@both_hosts
async def test_sessions_transcripts_and_history_are_read(opencode, user):
    task = {"agent": "general", "description": "Look", "prompt": "Look around."}
    steps = [shell("touch ../held"), ("read", {"path": "src/app.py"}), ("subagent", task)]
    turn = opencode.start(*steps)
    card = opencode.waiting()
    assert [each["state"] for each in user.json_lines("sessions")] == ["working"]
    user.jevtui("deny", card["id"], check=True)
    turn.wait(90)

    parent, child = user.json_lines("sessions")
    assert (parent["directory"], parent["state"]) == (str(user.project), "idle")
    assert (child["parent"], child["depth"]) == (parent["id"], 1)
    assert await shown(user, parent["id"]) == [
        ("user", "Do the steps."),
        ("shell", "touch ../held"),
        ("read", "src/app.py"),
        ("subagent", "Look"),
        ("assistant", LAST_WORDS),
    ]
    assert [(each["action"], each["effect"]) for each in user.json_lines("backtest")] == [
        ("shell", "hold"),
        ("read", "allow"),
    ]
    assert await most_used(user.locations.opencode_storage) == ["local/puppet"]
    assert (parent["model"], child["model"]) == ("puppet", "puppet")

    options = ("--session", parent["id"], "--fork")
    opencode.run(options=options, task="Go on.")

    assert len(user.json_lines("sessions")) == 3
    assert len(user.json_lines("backtest")) == 2


@only_version_1
async def test_a_session_that_opencode_2_has_taken_over_shows_once(opencode, user):
    opencode.run(shell("ls"), ("read", {"path": "src/app.py"}))
    [before] = user.json_lines("sessions")
    said, requests = await shown(user, before["id"]), user.json_lines("backtest")

    opencode.upgrade()
    server = opencode.serve()
    eventually(lambda: server.call("GET", "session"))

    assert [each["id"] for each in user.json_lines("sessions")] == [before["id"]]
    assert await shown(user, before["id"]) == said
    assert user.json_lines("backtest") == requests

    opencode.run(options=("--auto", "--session", before["id"]), task="Go on.")

    assert await shown(user, before["id"]) == [*said, ("user", "Go on."), ("assistant", LAST_WORDS)]


@both_hosts
async def test_a_call_that_ended_badly_is_told_from_one_that_went_well(opencode, user):
    opencode.run(
        shell("ls src"),
        shell("ls missing"),
        shell("sleep 20", timeout=300),
        ("read", {"path": "missing.py"}),
        ("no_such_tool", {}),
    )

    [session] = user.json_lines("sessions")
    entries, _ = await read_entries(user.locations.opencode_storage, session["id"], 40)
    failures = [each.failure for each in entries if each.kind == "tool"]
    assert failures == ["", "exit 2", "stopped", "failed", "failed"]
