"""Stopping repeats from the dashboard."""

from tests.support.agent import Agent, until
from tests.support.pane import dashboard


async def test_a_rule_is_widened_edited_previewed_and_taken_back(user):
    async with Agent(user) as agent, dashboard(user) as pane:
        await agent.answer((await agent.waits("frob a1"))[1], "approve")
        await agent.waits("frob a2")
        await pane.shows("always")

        await pane.press("A")
        await pane.shows("[exact] prefix", "[this project]", "no earlier prompt")
        await pane.press("down", "tab")
        await pane.shows("allow shell frob *", "[this session]", "1 frob a1")
        await pane.press("ctrl+e", "end", "backspace", "b", "*")
        await pane.shows("It does not cover this request.")
        await pane.press("backspace", "backspace", "a", "*")
        await pane.shows("It covers 1 earlier prompt")
        await pane.press("enter")
        await pane.shows("Press u to take")
        assert (await agent.request("frob a3"))["effect"] == "allow"

        await pane.press("u")
        await pane.shows("Taken back")
        assert (await agent.request("frob a3"))["effect"] == "ask"
        assert not user.locations.config.exists()


async def test_like_cards_are_shown_whole_and_answered_together(user):
    async with Agent(user) as agent, dashboard(user) as pane:
        for command in ("frob a", "twiddle", "frob b"):
            await agent.waits(command)
        await pane.shows("all 2 alike")

        await pane.press("e")
        await pane.shows("approve all")
        await agent.waits("frob late")
        await pane.press("y")

        await until(lambda: agent.notifications("approval.answered")[1:])
        assert [card["text"] for card in await agent.cards()] == ["twiddle", "frob late"]
