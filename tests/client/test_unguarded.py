"""Calls that pass jevtui by, as doctor and the dashboard report them."""

import json
import time

import pytest

from jevtui.client import unguarded
from jevtui.client.unguarded import NOT_INSTALLED, find_gaps
from jevtui.opencode.install import plan_install, uninstall
from jevtui.ui.widgets import unguarded as banner
from tests.support.agent import Agent, until
from tests.support.pane import dashboard
from tests.support.storage import store, store_1

PROMPT = ("user", {"text": "Go."})
both_layouts = pytest.mark.parametrize("put", [store, store_1], ids=["v2", "v1"])


def ran(call, tool="shell", status="completed"):
    state = {"status": status, "input": {}, "content": [{"type": "text", "text": ""}]}
    return "assistant", {"content": [{"type": "tool", "id": call, "name": tool, "state": state}]}


@pytest.fixture(autouse=True)
def installed(user, monkeypatch):
    plan_install(user.locations, review=True).apply()
    monkeypatch.setattr(unguarded, "LEDGER_LAG_SECONDS", 0)
    # Whatever else runs on this machine is no cause here.
    monkeypatch.setattr(unguarded, "OPENCODE_NAMES", ())
    monkeypatch.setattr(banner, "LOOK_EVERY_SECONDS", 0.05)


async def gaps(user):
    return await find_gaps(user.locations, user.project, user.locations.opencode_storage)


async def judged(user, call):
    async with Agent(user) as agent:
        await agent.request("ls", call=call)
        await until(lambda: call in [row["call"] for row in user.ledger_rows().values()])


@both_layouts
async def test_a_call_with_no_verdict_counts_until_a_guarded_session_follows(user, put):
    put(user, PROMPT, ran("seen"), session="beside")
    await judged(user, "seen")
    assert await gaps(user) == []

    put(user, PROMPT, ran("unseen"), session="bare")
    put(user, ran("seen again"), session="beside")
    await judged(user, "seen again")
    [gap] = await gaps(user)
    assert "~/project ran unchecked" in gap.cause

    put(user, PROMPT, ran("seen at last"), session="later")
    await judged(user, "seen at last")
    assert await gaps(user) == []


@both_layouts
async def test_what_needs_no_verdict_is_no_gap(user, put, monkeypatch):
    put(user, PROMPT, ran("a", "todowrite"), ran("b", status="error"), ran("c", status="running"))
    assert await gaps(user) == []

    put(user, ran("d"))
    assert await gaps(user)
    user.configure("[approvals]\nstats = false")
    assert await gaps(user) == []

    user.configure("")
    later = time.time() + unguarded.RECENT_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert await gaps(user) == []


@pytest.mark.parametrize(
    ("own", "outer", "inner", "remover"),
    [
        ([], ["-jevtui"], [], "~/project/opencode.json"),
        ([], [], [{"package": "other"}, "-*"], "~/project/.opencode/opencode.jsonc"),
        (["-jevtui"], ["other"], [], "~/.config/opencode/opencode.jsonc"),
        ([], ["-*", "jevtui"], [], None),
        ([], ["-jevtui"], ["*"], None),
        ([], ["-jevtui-other", "-opencode.*"], [], None),
    ],
)
async def test_a_config_that_removes_the_plugin_is_named(user, own, outer, inner, remover):
    user.write(user.locations.opencode_config / "opencode.jsonc", json.dumps({"plugins": own}))
    user.write("opencode.json", json.dumps({"plugins": outer}))
    user.write(".opencode/opencode.jsonc", "// Ours.\n" + json.dumps({"plugins": inner}))

    expected = [f"{remover} switches the plugin off."] if remover else []
    assert [gap.cause for gap in await gaps(user)] == expected


def test_doctor_reads_the_projects_config(user):
    user.write("opencode.json", '{"plugins": ["-jevtui"], "permission": {"bash": "allow"}}')
    done = user.jevtui("doctor", cwd=user.project / "src")
    assert done.returncode == 1
    assert "Not guarded. ~/project/opencode.json switches the plugin off." in done.stdout
    assert "allows all shell, which is ignored while it is not trusted" in done.stdout


async def test_an_open_dashboard_says_so_and_stops_saying_so(user):
    async with dashboard(user, size=(160, 40)) as pane:
        store(user, PROMPT, ran("unseen"))
        await pane.shows("NOT GUARDED. A call in ~/project ran unchecked")
        store(user, ran("seen"))
        await judged(user, "seen")
        store(user, PROMPT)
        await pane.hides("NOT GUARDED")

        uninstall(user.locations)
        await pane.shows(f"NOT GUARDED. {NOT_INSTALLED.cause}")
