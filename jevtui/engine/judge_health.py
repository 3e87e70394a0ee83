"""The methods that say which judge is in use, and whether it answers."""

import time

from jevtui.errors import JevtuiError
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import Empty, JudgePing
from jevtui.protocol.methods import Caller, Method


class JudgeHealth:
    def __init__(self, judges: Judges) -> None:
        self._judges = judges
        self.methods = {"judge.ping": Method(Empty, self._ping)}

    def describe(self) -> str:
        """Empty if no judge is set up. Raises `JevtuiError` if it is set up wrongly."""
        return str(self._judges.deployment() or "")

    async def _ping(self, caller: Caller, _: Empty) -> JudgePing:
        if not (deployment := self._judges.deployment()):
            raise JevtuiError("No judge is set up.")
        started = time.perf_counter()
        reply = await self._judges.client.ping(deployment)
        return JudgePing(model=reply.model, ms=(time.perf_counter() - started) * 1000)
