"""Takes each call and each event past every feature."""

import asyncio
from collections.abc import Callable

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.features.activity import now_ms, storable
from jevtui.features.approvals.host_rules import is_answered
from jevtui.features.call import Call, Outcome
from jevtui.features.feature import Feature
from jevtui.features.sessions import Sessions
from jevtui.processes import is_the_agents
from jevtui.protocol.guards import Happening, ToolResult
from jevtui.protocol.messages import HostPrompt, Origin
from jevtui.protocol.methods import Caller, Method

# A call that is interrupted never reports a result.
MAX_RUNNING_CALLS = 500


class Stages:
    def __init__(self, sessions: Sessions, features: Callable[[], list[Feature]]) -> None:
        self._sessions, self._features = sessions, features
        self._running: LRUCache[tuple[str, str], dict[str, Call]] = LRUCache(MAX_RUNNING_CALLS)
        self.methods = {
            "approval.prompted": Method(HostPrompt, self._is_answered),
            "call.starting": Method(Origin, self._starting),
            "result.guard": Method(ToolResult, self._after),
            "session.happened": Method(Happening, self._happened),
            "session.idle": Method(Origin, self._idle),
        }

    async def before(self, call: Call) -> str:
        """Get a call ready to run. Returns what stands in its way, unless its plan knew of that."""
        obstacles = []
        for feature in self._features():
            try:
                await feature.before(call)
            except JevtuiError as error:
                obstacles.append(str(error))
        if obstacles and not call.facts.obstacle:
            return " ".join(obstacles)
        if call.request.call:
            self._running.setdefault(_key(call.request), {})[call.id] = call
        return ""

    def forget(self, call: Call) -> None:
        """It was made ready, and then denied."""
        self._running.get(_key(call.request), {}).pop(call.id, None)

    async def refused(self, call: Call) -> None:
        for feature in self._features():
            await feature.refused(call)

    async def answered_late(self, session: str, call: str, *, is_approved: bool) -> None:
        for feature in self._features():
            await feature.answered_late(session, call, is_approved=is_approved)

    async def runs_unready(self, session: str, call: str) -> None:
        for feature in self._features():
            await feature.runs_unready(session, call)

    def turn_ended(self, session: str) -> None:
        for feature in self._features():
            feature.turn_ended(session)

    def _calls(self, origin: Origin) -> list[Call]:
        return list(self._running.get(_key(origin), {}).values())

    async def _starting(self, caller: Caller, origin: Origin) -> None:
        for call in self._calls(origin):
            if obstacle := await self.before(call):
                raise JevtuiError(obstacle)

    async def _is_answered(self, caller: Caller, prompt: HostPrompt) -> bool:
        calls = self._calls(prompt)[-1:]
        return any(is_answered(c.request, c.plan, prompt.action, prompt.patterns) for c in calls)

    async def _after(self, caller: Caller, result: ToolResult) -> list[str] | None:
        """None if the model may read the result as it is."""
        original = list(result.texts)
        outcome = Outcome(caller, result, list(self._running.pop(_key(result), {}).values()))
        for feature in self._features():
            await feature.after(outcome)
        return None if result.texts == original else result.texts

    async def _happened(self, caller: Caller, happening: Happening) -> None:
        if happening.kind == "prompt":
            # A subagent's prompt is the agent's own wording: it sets no task and lifts nothing.
            if happening.is_subagent or is_the_agents(caller.pid):
                return
            session = self._sessions.of(happening)
            session.task, session.suspicion = storable(happening.text), ""
            session.prompted_at = now_ms()
            self._sessions.save(happening)
        await asyncio.gather(*(each.happened(caller, happening) for each in self._features()))

    async def _idle(self, caller: Caller, origin: Origin) -> None:
        if not origin.is_subagent:
            await asyncio.gather(*(each.idle(caller, origin) for each in self._features()))


def _key(origin: Origin) -> tuple[str, str]:
    return origin.session, origin.call
