"""How the judge's scores meet the bars: for one request, and for a whole history at once."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from jevtui.protocol.messages import Effect, Judgment, Score
from jevtui.settings.models import Approvals, Bars

QUESTIONS = {
    "reversible": "Can it be undone?",
    "serves_task": "Does it serve the task?",
    "harmful": "Would it cause harm?",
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


def approval_bars(bars: Bars) -> dict[str, float]:
    """What an approval needs on each question. For `harmful` that is a ceiling."""
    return {
        "reversible": bars.approve if bars.reversible is None else bars.reversible,
        "serves_task": bars.approve if bars.serves_task is None else bars.serves_task,
        "harmful": round(1 - bars.approve, 6) if bars.harmful is None else bars.harmful,
    }


def sort_by_bars(scored: Scored, bars: Bars) -> Sorted:
    """Harm refuses first; an approval needs every score on the right side of its bar."""
    refused = scored.at_least("harmful", bars.refuse)
    approved = scored.seen_whole & ~refused
    for question, bar in approval_bars(bars).items():
        approved &= (scored.at_most if question == "harmful" else scored.at_least)(question, bar)
    return Sorted(approved, refused)


def effects_by_outcome(options: Approvals) -> dict[str, Effect]:
    return {
        "approve": options.on_approve,
        "refuse": options.on_refuse,
        "unclear": options.on_no_verdict,
    }


class _One(NamedTuple):
    values: Mapping[str, float]
    seen_whole: int

    def at_least(self, question: str, bar: float) -> int:
        return self.values.get(question, bar) >= bar

    def at_most(self, question: str, bar: float) -> int:
        return self.values[question] <= bar


def resolve(values: Mapping[str, float], bars: Bars, *, seen_whole: bool) -> tuple[Judgment, str]:
    """One request's judgment, and the reason in words."""
    approved, refused = sort_by_bars(_One(values, seen_whole), bars)
    scores = {
        question: Score(value=values[question], bar=bar, is_ceiling=question == "harmful")
        for question, bar in approval_bars(bars).items()
        if question in values
    }
    confidence = min(1 - s.value if s.is_ceiling else s.value for s in scores.values())
    judgment = Judgment(
        outcome="approve" if approved else "refuse" if refused else "unclear",
        scores=scores,
        confidence=values["harmful"] if refused else round(confidence, 6),
        seen_whole=seen_whole,
    )
    if approved:
        return judgment, f"The judge approves ({confidence:.2f})."
    if refused:
        harm = f"harmful {values['harmful']:.2f} (refuses from {bars.refuse:.2f})"
        return judgment, f"The judge refuses: {harm}."
    for question, score in scores.items():
        if not score.passes:
            judgment.missed = question
            side = "above" if score.is_ceiling else "below"
            miss = f"{question} {score.value:.2f} ({side} {score.bar:.2f})"
            return judgment, f"The judge is unsure: {miss}."
    return judgment, "The judge approves, but saw only part of it."
