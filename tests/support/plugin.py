"""Speaks to a real engine as the plugin does, and serves the engine's own calls."""

import asyncio

from jevtui.client.commands import ensure_engine
from jevtui.client.link import Link


class Plugin:
    def __init__(self, user):
        self.user = user
        self.heard = []
        self.serves = {}

    async def __aenter__(self):
        await asyncio.to_thread(ensure_engine, self.user.locations)
        self._link = await Link.open(self.user.locations.socket, self._hear)
        return self

    async def __aexit__(self, *_):
        self._link.close()
        self._link.listening.cancel()

    async def call(self, method, **params):
        origin = {"workspace": str(self.user.project), "session": "session"}
        return await asyncio.wait_for(self._link.call(method, origin | params), 60)

    async def result(self, text, tool="webfetch", **more):
        """What the model would read."""
        given = {"tool": tool, "source": "https://page.example/", "texts": [text]}
        return "\n".join(await self.call("result.guard", **given | more) or [text])

    async def tool(self, name, **arguments):
        return await self.call("tool.call", name=name, arguments=arguments)

    def notifications(self, method):
        return [params for name, params in self.heard if name == method]

    async def rows(self, feature):
        verdicts = (await self.call("dashboard.attach"))["verdicts"]
        return [verdict for verdict in verdicts if verdict["feature"] == feature]

    def _hear(self, method, params):
        if method in self.serves:
            return self.serves[method]()
        return self.heard.append((method, params))
