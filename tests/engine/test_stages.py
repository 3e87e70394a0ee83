"""What a feature hears before and after a call, whoever approved it."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from jevtui.engine.server import serve
from jevtui.errors import JevtuiError
from jevtui.features import registry
from jevtui.features.feature import Feature
from tests.support.agent import Agent, until


@pytest.fixture
async def probe(user, monkeypatch):
    seen = SimpleNamespace(stages=[], obstacle="")

    class Probe(Feature):
        async def before(self, call):
            seen.stages.append(("before", call.request.subject))
            if seen.obstacle:
                raise JevtuiError(seen.obstacle)

        async def after(self, outcome):
            subjects = [call.request.subject for call in outcome.calls]
            seen.stages.append(("after", *subjects, outcome.result.exit_code))

    monkeypatch.setattr(registry, "all_features", lambda services: [Probe(services)])
    user.locations.prepare()
    # With a build from the far future, no client replaces this engine.
    engine = asyncio.create_task(serve(user.locations, [10**9], idle_seconds=600))
    await until(user.locations.socket.exists)
    yield seen
    engine.cancel()
    with suppress(asyncio.CancelledError):
        await engine


def finish(agent, exit_code):
    result = {"tool": "shell", "source": "", "texts": [""], "exitCode": exit_code}
    return agent.call("result.guard", workspace="/", session="session", call="c", **result)


async def test_an_allow_a_hold_and_an_ask_pass_both_stages(user, probe):
    async with Agent(user) as agent:
        await agent.request("ls", call="c")
        await finish(agent, 2)
        assert probe.stages == [("before", "ls"), ("after", "ls", 2)]

        probe.stages.clear()
        held, card = await agent.waits("npm publish", call="c")
        assert probe.stages == []
        await agent.answer(card, "approve")
        await held
        await finish(agent, 0)
        assert probe.stages == [("before", "npm publish"), ("after", "npm publish", 0)]

        probe.stages.clear()
        _, card = await agent.waits("curl a.example", call="c")
        await agent.answer(card, "approve")
        await finish(agent, 1)
        assert probe.stages == [("before", "curl a.example")] * 2 + [("after", "curl a.example", 1)]


async def test_a_call_that_cannot_be_made_ready_is_held_with_the_reason(user, probe):
    probe.obstacle = "The disk is full."
    async with Agent(user) as agent:
        held, card = await agent.waits("ls")
        assert (card["verdict"]["effect"], card["verdict"]["reason"]) == ("hold", probe.obstacle)

        await agent.answer(card, "approve")

        assert (await held)["effect"] == "allow"


async def test_an_obstacle_that_comes_up_during_a_wait_takes_another_answer(user, probe):
    async with Agent(user) as agent:
        _, card = await agent.waits("curl a.example")
        probe.obstacle = "The disk is full."

        with pytest.raises(JevtuiError, match="The disk is full"):
            await agent.answer(card, "approve")

        assert agent.notifications("approval.answered") == []
        assert (await agent.answer(card, "approve"))["effect"] == "allow"
