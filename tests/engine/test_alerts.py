"""The person's command, and `jevtui status`."""

import asyncio
import json

from jevtui.opencode.install import plan_install
from tests.support.agent import Agent, until
from tests.support.user import made_up_secret

QUERY = {"text": "Which port?", "options": [{"label": "80"}]}


async def test_the_command_runs_once_for_what_still_waits_and_gets_its_text_as_data(user):
    command = """cat >> alerts; printf '%s|%s' "$JEVTUI_TITLE" "$JEVTUI_TEXT" > text"""
    user.configure(f"notify.command = {json.dumps(command)}")
    odd = "sudo echo '$(touch made) `touch made`' \x1b"
    async with Agent(user) as agent:
        await agent.call("dashboard.attach")
        agent.request(f"{odd} {made_up_secret()}")
        agent.request("frob", action="webfetch")
        agent.request("twiddle", session="gone")
        await until(lambda: len(agent.notifications("card.opened")) == 3)
        await agent.call("approval.withdraw", session="gone")

        text = user.home / "text"
        await until(lambda: text.exists() and text.read_text())

        [alert] = map(json.loads, (user.home / "alerts").read_text().splitlines())
        assert sorted(card["state"] for card in alert["cards"]) == ["asked", "held"]
        assert text.read_text() == f"{alert['title']}|{alert['text']}"
        assert alert["text"].endswith("(and 1 more)")
        held = next(card["text"] for card in alert["cards"] if card["state"] == "held")
        assert held.startswith("sudo echo '$(touch made) `touch made`' \\x1b [REDACTED")
        assert not (user.home / "made").exists()
        assert agent.notifications("inbox.alert") == [alert | {"terminal": "auto"}]


async def test_a_command_that_fails_is_reported_and_the_card_still_waits(user):
    user.configure("notify.command = 'echo No display >&2; exit 3'")
    async with Agent(user) as agent:
        await agent.waits("npm publish")

        async def problem():
            return (await agent.call("engine.status"))["problems"].get("notify")

        assert await until(problem) == "notify.command failed: it exited with 3. No display"
        assert len(await agent.cards()) == 1


async def test_status_counts_what_waits_and_never_looks_guarded_when_it_is_not(user):
    def line():
        done = user.jevtui("status")
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert line() == "jevtui: NOT GUARDED\n"
    plan_install(user.locations, review=True).apply()
    assert line() == "jevtui: not running\n"
    assert not user.locations.socket.exists()

    async with Agent(user) as agent:
        assert line() == "jevtui: nothing waiting\n"
        await agent.waits("frob #(x)")
        await agent.waits("npm publish")
        origin = {"workspace": str(user.project), "session": "session"}
        asking = asyncio.create_task(agent.call("question.ask", id="q", queries=[QUERY], **origin))
        await until(lambda: agent.call("question.pending"))

        assert line() == "jevtui: 1 held, 1 asked, 1 question\n"
        [status] = user.json_lines("status")
        assert (status["waiting"], status["held"], status["guarded"]) == (3, 1, True)
        assert [card["text"] for card in status["cards"]] == [
            "frob #(x)",
            "npm publish",
            "Which port?",
        ]
        asking.cancel()
