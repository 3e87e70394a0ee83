"""One pass over a session's history: judged, planned, and put on record."""

import asyncio
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Literal

from pydantic import JsonValue

from jevtui.features.activity import storable
from jevtui.features.compaction import bodies, judge_opinions, summary
from jevtui.features.compaction.history import Call, Entry, Said, tokens
from jevtui.features.compaction.instructions import split_result
from jevtui.features.compaction.planner import Opinion, Planned, plan
from jevtui.features.feature import Services
from jevtui.judge.client import Inquiry
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Reply
from jevtui.protocol.compaction import Cuts, History, Text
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
        self.options = options = services.project(request.workspace).compaction
        self._has_judge = options.judge and services.judges.is_set_up
        self.history = list(_entries(request, options.preserve_recent_messages))
        self.before = sum(map(_length, self.history))
        self.results = sum(isinstance(each, Call) for each in self.history)
        if action != "live" and options.mode == "replace":
            self.history = list(_with_transcript_opened(self.history))
        self._calls = [each for each in self.history if isinstance(each, Call)]
        self._split = list(bodies.split(self.history))
        self._opinions: dict[int, Opinion] = {}
        self._spent = 0
        self.planned: list[Planned] = []

    @property
    def has_earlier_transcript(self) -> bool:
        return len(self._calls) > self.results

    @property
    def cuts(self) -> Cuts:
        """Of the host's own results: an earlier transcript is only text to it."""
        own = list(enumerate(self._own))
        return Cuts(
            outputs={place: each.text for place, each in own if each.text != each.call.text},
            inputs={place: each.new_input for place, each in own if each.new_input},
        )

    @property
    def cut_count(self) -> int:
        return sum(each.is_cut for each in self.planned)

    @property
    def after(self) -> int:
        """The history's characters with `cuts` applied."""
        return self.before - sum(_length(e.call) - _length(e.pruned_call) for e in self._own)

    @property
    def _own(self) -> list[Planned]:
        return [each for each in self.planned if not each.call.known_handle]

    async def plan(self, *, least_reduction: float = 0) -> None:
        """Raises `JudgeError`. No judge is paid for a pass that would fall short anyway."""
        free = [split_result(e) for e in self._split if isinstance(e, Call) and not e.pinned]
        budget = int(sum(len(text) * self.options.keep + len(kept) for text, kept in free))
        self.planned, self._spent = await asyncio.to_thread(self._planned_within, budget)
        if self._has_judge and self.cut_count and self.reduction(self.after) >= least_reduction:
            self._opinions = await judge_opinions.opinions(self._split, self.options, self._ask)
            self.planned, self._spent = await asyncio.to_thread(self._planned_within, budget)

    def transcript(self, limits: Sequence[int]) -> str:
        """Pruned further if need be, to the first of these lengths that can be reached."""
        text = self._transcript_of(self.planned)
        for limit in limits:
            if (excess := len(text) - limit) <= 0:
                break
            if excess < self._spent:
                planned, _ = self._planned_within(self._spent - excess)
                if len(shorter := self._transcript_of(planned)) <= limit:
                    self.planned = planned
                    return shorter
        return text

    def reduction(self, characters: int) -> float:
        return 1 - characters / max(1, self.before)

    async def needs_reminder(self) -> bool:
        """Unless a judge says that it is not needed: it costs two sentences."""
        try:
            return not self._has_judge or await judge_opinions.holds_decisions(
                self.history, self.options, self._ask
            )
        except JudgeError:
            return True

    def record_pruned(self, reason: str, after: int) -> None:
        largest = nlargest(MAX_RECORDED_ITEMS, self.planned, key=lambda each: _length(each.call))
        results = counted(len(self.planned), "result")
        self._activity.subject = f"{self.cut_count:,} of {results} pruned"
        self._record("pruned", reason, after, list(map(_item, largest)))

    def record_unchanged(self, outcome: Literal["skipped", "failed"], reason: str) -> None:
        self._record(outcome, reason, self.before, [])

    def _planned_within(self, budget: int) -> tuple[list[Planned], int]:
        """With how much of the budget it spends."""
        planned = plan(self._split, budget, self._opinions)
        spent = sum(len(each.text) for each in planned if not each.call.pinned)
        return list(bodies.join(self._calls, planned)), spent

    def _transcript_of(self, planned: Sequence[Planned]) -> str:
        pruned = (each.pruned_call for each in planned)
        history = [next(pruned) if isinstance(each, Call) else each for each in self.history]
        return summary.transcript([e for e in history if isinstance(e, Call) or not e.repeated])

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
                yield Said(part.role, part.text, part.follows_summary)
            else:
                pinned = is_pinned or part.tool in _NEVER_PRUNED
                yield Call(part.tool, part.input, part.output, part.error, part.id, pinned)


def _with_transcript_opened(history: Sequence[Entry]) -> Iterator[Entry]:
    for number, entry in enumerate(history):
        if number == 0 and isinstance(entry, Said) and entry.role == "summary":
            for each in summary.entries_in(entry.text):
                if isinstance(each, Call):
                    yield each._replace(pinned=each.tool in _NEVER_PRUNED)
                else:
                    yield each
        else:
            yield entry


def _length(entry: Entry) -> int:
    return len(entry.text) + (len(entry.arguments) if isinstance(entry, Call) else 0)


def _item(planned: Planned) -> JsonValue:
    return {
        "tool": planned.call.tool,
        "subject": storable(planned.call.subject, 120),
        "characters": _length(planned.call),
        "kept": not planned.is_cut,
        "why": planned.why,
    }
