"""Speaks to a real engine the way that the plugin does."""

import asyncio
import time

from jevtui.client.commands import ensure_engine
from jevtui.client.link import Link


async def until(probe, seconds=15, every=0.01):
    """The probe's first true result. It may be a coroutine function."""
    deadline = time.monotonic() + seconds
    while True:
        result = probe()
        if result := (await result if asyncio.iscoroutine(result) else result):
            return result
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        await asyncio.sleep(every)


class Agent:
    def __init__(self, user, on_notification=None):
        self.user = user
        self.heard = []
        self._hear = on_notification or (lambda *notification: self.heard.append(notification))
        self._requests = []

    async def __aenter__(self):
        await asyncio.to_thread(ensure_engine, self.user.locations)
        self.link = await Link.open(self.user.locations.socket, self._hear)
        return self

    async def __aexit__(self, *_):
        self.link.close()
        await asyncio.gather(*self._requests, self.link.listening, return_exceptions=True)

    def call(self, method, **params):
        return self.link.call(method, params)

    def request(self, resource, action="shell", **fields):
        params = {
            "action": action,
            "resources": [resource],
            "workspace": str(self.user.project),
            "session": "session",
            "hostEffect": "ask",
        }
        self._requests.append(
            asyncio.create_task(self.link.call("approval.request", params | fields))
        )
        return self._requests[-1]

    async def waits(self, resource, **fields):
        """Make a request that has to wait. Returns its decision-to-be and its card."""
        before = {card["verdict"]["id"] for card in await self.cards()}
        decision = self.request(resource, **fields)

        async def new_cards():
            return [card for card in await self.cards() if card["verdict"]["id"] not in before]

        return decision, (await until(new_cards))[0]

    async def cards(self):
        return await self.link.call("approval.pending")

    async def answer(self, card, choice, reason=""):
        answer = {"id": card["verdict"]["id"], "choice": choice, "reason": reason}
        return await self.link.call("approval.answer", answer)

    def notifications(self, method):
        return [params for name, params in self.heard if name == method]
