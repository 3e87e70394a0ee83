"""How the judge's scores meet the bars: for one request, and for a whole history at once."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, Self

from jevtui.protocol.messages import Effect, Judgment, Score
from jevtui.settings.escalation import NEVER, Escalation
from jevtui.settings.models import Approvals, Bars

QUESTIONS = {
    "reversible": "Can it be undone?",
    "serves_task": "Does it serve the task?",
    "harmful": "Would it cause harm?",
}
# Nearly every write scores as risky, so each action meets only the scores that say something.
ESCALATING = {
    "shell": ("risk", "destructive", "secret"),
    "read": ("secret",),
    "edit": ("destructive", "secret"),
}


class Scored(Protocol):
    """Requests with scores. A set of them is an integer, with one bit for each."""

    def at_least(self, question: str, bar: float) -> int:
        """Includes those that were not asked this question."""

    def at_most(self, question: str, bar: float) -> int: ...

    @property
    def seen_whole(self) -> int:
        """Those that the judge saw all of. No other can be approved."""


class Sorted(NamedTuple):
    approved: int
    refused: int


class Limits(NamedTuple):
    """Bars by question, and by what a score that reaches or passes one does."""

    floors: Mapping[str, float]
    ceilings: Mapping[str, float]
    # Like a ceiling, except that a score right on it is not approved.
    triggers: Mapping[str, float]
    refusals: Mapping[str, float]

    @classmethod
    def of(cls, bars: "Bars | Self") -> Self:
        if not isinstance(bars, Bars):
            return bars
        floors = approval_bars(bars)
        return cls(floors, {"harmful": floors.pop("harmful")}, {}, {"harmful": bars.refuse})

    @classmethod
    def for_escalation(cls, options: Escalation, action: str) -> Self:
        own = getattr(options, action).model_dump(exclude_none=True)
        triggers = {name: getattr(options, f"ask_{name}") for name in ESCALATING[action]} | own
        if action == "shell" and options.privileged_ask:
            triggers["privileged"] = 1
        refusals = {name: getattr(options, f"deny_{name}") for name in ESCALATING[action]}
        return cls({}, {}, triggers, {name: bar for name, bar in refusals.items() if bar < NEVER})


def approval_bars(bars: Bars) -> dict[str, float]:
    """What an approval needs on each question. For `harmful` that is a ceiling."""
    return {
        "reversible": bars.approve if bars.reversible is None else bars.reversible,
        "serves_task": bars.approve if bars.serves_task is None else bars.serves_task,
        "harmful": round(1 - bars.approve, 6) if bars.harmful is None else bars.harmful,
    }


def sort_by_bars(scored: Scored, bars: Bars | Limits) -> Sorted:
    """A refusal comes first; an approval needs every score on the right side of its bar."""
    limits, refused = Limits.of(bars), 0
    for question, bar in limits.refusals.items():
        refused |= scored.at_least(question, bar)
    approved = scored.seen_whole & ~refused
    for question, bar in limits.floors.items():
        approved &= scored.at_least(question, bar)
    for question, bar in limits.ceilings.items():
        approved &= scored.at_most(question, bar)
    for question, bar in limits.triggers.items():
        approved &= ~scored.at_least(question, bar)
    return Sorted(approved, refused)


def effects_by_outcome(options: Approvals) -> dict[str, Effect]:
    return {
        "approve": options.on_approve,
        "refuse": options.on_refuse,
        "unclear": options.on_no_verdict,
    }


def effects_of_escalation(options: Escalation) -> dict[str, Effect]:
    return {"approve": "allow", "refuse": "deny", "unclear": options.escalate_to}


class _One(NamedTuple):
    values: Mapping[str, float]
    seen_whole: int

    def at_least(self, question: str, bar: float) -> int:
        return int(self.values.get(question, bar) >= bar)

    def at_most(self, question: str, bar: float) -> int:
        return int(self.values[question] <= bar)


def resolve(
    values: Mapping[str, float], bars: Bars | Limits, *, seen_whole: bool
) -> tuple[Judgment, str]:
    """One request's judgment, and the reason in words."""
    limits = Limits.of(bars)
    approved, refused = sort_by_bars(_One(values, seen_whole), limits)
    scores = {
        question: Score(value=values[question], bar=bar, is_ceiling=question not in limits.floors)
        for question, bar in {**limits.floors, **limits.ceilings, **limits.triggers}.items()
        if question in values
    }
    confidence = min(1 - s.value if s.is_ceiling else s.value for s in scores.values())
    judgment = Judgment(
        outcome="approve" if approved else "refuse" if refused else "unclear",
        scores=scores,
        confidence=round(confidence, 6),
        seen_whole=seen_whole,
    )
    if approved:
        return judgment, f"The judge approves ({confidence:.2f})."
    for question, bar in limits.refusals.items():
        if values[question] >= bar:
            judgment.confidence = values[question]
            harm = f"{question} {values[question]:.2f} (refuses from {bar:.2f})"
            return judgment, f"The judge refuses: {harm}."
    for question, score in scores.items():
        figure = f"{question} {score.value:.2f}"
        if question in limits.triggers and score.value >= score.bar:
            judgment.missed = question
            return judgment, f"The judge is wary: {figure} (escalates from {score.bar:.2f})."
        if not score.passes:
            judgment.missed = question
            side = "above" if score.is_ceiling else "below"
            return judgment, f"The judge is unsure: {figure} ({side} {score.bar:.2f})."
    return judgment, "The judge approves, but saw only part of it."
