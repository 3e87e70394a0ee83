"""The dashboard and the life of its engine."""

import asyncio
import os

from jevtui.client.commands import ensure_engine, stop_engine
from tests.support.agent import Agent
from tests.support.judge_double import JudgeDouble
from tests.support.pane import dashboard


async def test_the_dashboard_gives_its_judge_to_an_engine_and_brings_the_engine_back(user):
    await asyncio.to_thread(ensure_engine, user.locations)
    with JudgeDouble() as double:
        os.environ.update(double.environment)
        async with dashboard(user) as pane:
            await pane.shows("judge on")
            async with Agent(user) as agent:
                assert (await agent.request("frob"))["by"] == "judge"

            await asyncio.to_thread(stop_engine, user.locations)
            await pane.shows("The engine stopped")
            await pane.shows("untrusted")

            async with Agent(user) as agent:
                agent.request("npm publish")
                await pane.shows("Held")
