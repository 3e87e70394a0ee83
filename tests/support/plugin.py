"""Speaks to a real engine as the plugin does, and serves the engine's own calls."""

import asyncio
import itertools
import json

from jevtui.client.commands import ensure_engine
from jevtui.errors import JevtuiError


class Plugin:
    def __init__(self, user):
        self.user = user
        self.heard = []
        self.serves = {}
        self._ids = itertools.count(1)
        self._calls = {}

    async def __aenter__(self):
        await asyncio.to_thread(ensure_engine, self.user.locations)
        reader, self._writer = await asyncio.open_unix_connection(
            self.user.locations.socket, limit=2**24
        )
        self._listening = asyncio.create_task(self._listen(reader))
        return self

    async def __aexit__(self, *_):
        self._writer.close()
        self._listening.cancel()

    async def call(self, method, **params):
        call_id = next(self._ids)
        self._calls[call_id] = answered = asyncio.Future()
        origin = {"workspace": str(self.user.project), "session": "session"}
        self._send(id=call_id, method=method, params=origin | params)
        reply = await asyncio.wait_for(answered, 60)
        if "error" in reply:
            raise JevtuiError(reply["error"]["message"])
        return reply["result"]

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

    def _send(self, **message):
        self._writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _listen(self, reader):
        async for line in reader:
            message = json.loads(line)
            if "method" not in message:
                self._calls.pop(message["id"]).set_result(message)
            elif "id" in message:
                self._send(id=message["id"], result=self.serves[message["method"]]())
            else:
                self.heard.append((message["method"], message["params"]))
