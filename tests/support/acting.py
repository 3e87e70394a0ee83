"""An agent whose calls, once a real engine lets them through, really change the test's files."""

import asyncio
from itertools import count

from tests.support.agent import Agent, until
from tests.support.trees import sh


class Actor(Agent):
    def __init__(self, user):
        super().__init__(user)
        self._numbers = count()
        self.last_card = None

    async def run(self, command, **fields):
        return await self._act(command, "shell", lambda: self._shell(command), **fields)

    async def write(self, name, text, **fields):
        return await self._act(name, "edit", lambda: self.user.write(name, text), **fields)

    def _shell(self, command):
        sh(self.user.project, command, check=False)

    async def _act(self, resource, action, work, *, approve=False, session="session"):
        """As under `--auto`. A hold is denied unless `approve`. Returns the plan's effect."""
        origin = {"workspace": str(self.user.project), "session": session}
        origin["call"] = f"call-{next(self._numbers)}"
        asking = self.request(resource, action, **origin)

        async def is_decided():
            await asyncio.wait([asking], timeout=0.02)
            cards = [
                card for card in await self.cards() if card["verdict"]["call"] == origin["call"]
            ]
            self.last_card = cards[0] if cards else None
            return cards or asking.done()

        await until(is_decided, 60)
        effect = self.last_card["verdict"]["effect"] if self.last_card else (await asking)["effect"]
        if effect == "hold":
            await self.answer(self.last_card, "approve" if approve else "deny")
        reply = await asking
        if reply["effect"] == "ask":
            await self.call("approval.replied", id=reply["id"], reply="once", waitedMs=1)
        if reply["effect"] != "deny":
            work()
            result = {"tool": action, "source": resource, "texts": [""], "exitCode": 0}
            await self.call("result.guard", **origin, **result)
        return effect

    async def changes(self):
        return [each for each in await self.call("changes.list") if not each["isUndone"]]

    async def undo(self, change=None, **choice):
        result = await self.call("changes.undo", id=change["id"] if change else "", **choice)
        assert not result["failures"]
        return result

    async def undo_all(self):
        for change in await self.changes():
            await self.undo(change)
