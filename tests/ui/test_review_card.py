"""The card of a contained command's changes."""

import asyncio

import pytest

from tests.support.containing_host import ContainingHost
from tests.support.pane import dashboard
from tests.support.sandbox import require_bubblewrap


@pytest.mark.parametrize("keys", [("a", "y"), ("d",)])
async def test_it_lists_the_files_and_applies_or_drops_them(user, keys):
    require_bubblewrap(user)
    user.commit_all()
    user.write("src/app.py", "uncommitted")
    async with ContainingHost(user) as host:
        running = asyncio.create_task(host.script("rm src/app.py; touch '[b]new'"))
        await host.review()
        async with dashboard(user) as pane:
            await pane.shows("Changes to review", "delete src/app.py", "create [b]new")
            await pane.press(keys[0])
            if keys[1:]:
                await pane.shows("Apply these changes?")
                await pane.press(keys[1])
            await running

    assert (user.project / "src/app.py").exists() == (keys == ("d",))
