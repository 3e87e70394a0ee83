"""A card's evidence, from the engine to the dashboard and `jevtui pending`."""

import asyncio

from tests.features.approvals.test_card_details import diverged  # noqa: F401
from tests.support.agent import Agent, until
from tests.support.pane import dashboard


async def test_a_script_comes_after_the_card_and_opens_whole(user):
    lines = [f"print('[b]line {number}')" for number in range(1, 13)]
    (user.project / "repro.py").write_text("\n".join(lines))
    async with Agent(user) as agent, dashboard(user, size=(48, 50)) as pane:
        await agent.call("dashboard.attach")
        agent.request("git reset --hard && python repro.py")
        await until(lambda: agent.notifications("card.opened")[1:])
        first, second = agent.notifications("card.opened")
        assert not first["evidence"]
        assert second["evidence"][0]["lines"] == lines
        assert first["deadline"]
        assert second == first | {"evidence": second["evidence"]}

        await pane.shows("print('[b]line 8')", "[4 more lines]", "o open whole")
        await pane.press("o")
        await pane.shows("12│print('[b]line 12')")
        listed = await asyncio.to_thread(user.jevtui, "pending")
        assert "│ print('[b]line 12')" in listed.stdout


async def test_the_confirmation_of_a_forced_push_repeats_what_is_lost(diverged):  # noqa: F811
    async with Agent(diverged) as agent, dashboard(diverged) as pane:
        decision, _ = await agent.waits("git push --force")
        await pane.shows("Theirs", "Ours")
        await pane.press("a")
        await pane.shows("Are you sure?")
        dialog = str(pane.app.screen.query("Page Static").first().content)
        assert "origin loses 1 commit from main" in dialog
        assert "Theirs" in dialog
        await pane.press("y")
        assert (await decision)["effect"] == "allow"
