"""One pass over a session's history: judged, planned, and put on record."""

import asyncio
from collections.abc import Iterator
from heapq import nlargest
from typing import Literal

from pydantic import JsonValue

from jevtui.features.activity import storable
from jevtui.features.compaction import judging
from jevtui.features.compaction.history import Call, Entry, Said, tokens
from jevtui.features.compaction.planner import Opinion, Planned, plan
from jevtui.features.feature import Services
from jevtui.judge.client import Inquiry
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Reply
from jevtui.protocol.compaction import History, Text
from jevtui.protocol.messages import Decider
from jevtui.protocol.methods import Caller
from jevtui.text import counted

MAX_RECORDED_ITEMS = 100
LEFT_WHOLE = "history left whole"
# What these return is the person's words, or instructions that stay in force.
_NEVER_PRUNED = ("question", "skill")


class Pass:
    def __init__(self, services: Services, caller: Caller, request: History, action: str) -> None:
        self._services, self._caller, self._request = services, caller, request
        self._activity = services.begin("compaction", request, action, LEFT_WHOLE)
        self._by: Decider = "local"
        self.options = services.project(request.workspace).compaction
        self._has_judge = self.options.judge and services.judges.is_set_up
        self.history = list(_entries(request, self.options.preserve_recent_messages))
        self.planned: list[Planned] = []
        self.before = sum(map(_length, self.history))

    @property
    def after(self) -> int:
        return self.before - sum(len(each.call.text) - len(each.text) for each in self.planned)

    @property
    def outputs(self) -> dict[int, str]:
        return {place: each.text for place, each in enumerate(self.planned) if each.is_cut}

    async def plan(self, *, least_reduction: float = 0) -> None:
        """Raises `JudgeError`. No judge is paid for a pass that would fall short anyway."""
        await self._plan({})
        if self._has_judge and self.outputs and self.reduction(self.after) >= least_reduction:
            await self._plan(await judging.opinions(self.history, self.options, self._ask))

    def reduction(self, characters: int) -> float:
        return 1 - characters / max(1, self.before)

    async def needs_reminder(self) -> bool:
        """Unless a judge says that it is not needed: it costs two sentences."""
        try:
            return not self._has_judge or await judging.holds_decisions(
                self.history, self.options, self._ask
            )
        except JudgeError:
            return True

    def record_pruned(self, reason: str, after: int) -> None:
        largest = nlargest(MAX_RECORDED_ITEMS, self.planned, key=lambda each: len(each.call.text))
        results = counted(len(self.planned), "result")
        self._activity.subject = f"{len(self.outputs):,} of {results} pruned"
        self._record("pruned", reason, after, list(map(_item, largest)))

    def record_unchanged(self, outcome: Literal["skipped", "failed"], reason: str) -> None:
        self._record(outcome, reason, self.before, [])

    async def _plan(self, opinions: dict[int, Opinion]) -> None:
        free = sum(len(e.text) for e in self.history if isinstance(e, Call) and not e.pinned)
        budget = int(free * self.options.keep)
        self.planned = await asyncio.to_thread(plan, self.history, budget, opinions)

    async def _ask(self, inquiry: Inquiry) -> Reply:
        reply = await self._services.judges.ask(inquiry, self._request, self._caller)
        if "result_0" in inquiry.questions.by_id:
            self._by = reply.by
        return reply

    def _record(self, outcome: str, reason: str, after: int, items: list[JsonValue]) -> None:
        facts: dict[str, JsonValue] = {
            "tokensBefore": tokens(self.before),
            "tokensAfter": tokens(after),
            "items": items,
        }
        self._activity.record(outcome, reason, "fail" if outcome == "failed" else self._by, facts)


def _entries(request: History, recent: int) -> Iterator[Entry]:
    for number, message in enumerate(request.messages):
        is_pinned = number == 0 or number >= len(request.messages) - recent
        for part in message:
            if isinstance(part, Text):
                yield Said(part.role, part.text)
            else:
                pinned = is_pinned or part.tool in _NEVER_PRUNED
                yield Call(part.tool, part.input, part.output, part.error, part.id, pinned)


def _length(entry: Entry) -> int:
    return len(entry.text) + (len(entry.arguments) if isinstance(entry, Call) else 0)


def _item(planned: Planned) -> JsonValue:
    return {
        "tool": planned.call.tool,
        "subject": storable(planned.call.subject, 120),
        "characters": len(planned.call.text),
        "kept": not planned.is_cut,
        "why": planned.why,
    }
