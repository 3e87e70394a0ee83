"""What other bars would have made of the recorded judgments."""

from typing import NamedTuple

from jevtui.features.approvals.bars import approval_bars, effects_by_outcome, sort_by_bars
from jevtui.ledger.scores import ScoreHistory
from jevtui.settings.models import Approvals, Bars

BAR_NAMES = ("approve", "reversible", "serves_task", "harmful", "refuse")
# With no denial among this many answers, the true rate is under 15% (at 95% confidence).
ANSWERS_FOR_A_SUGGESTION = 20
# The same request is scored up to about this much higher when it is asked again.
MARGIN = 0.05


class Replay(NamedTuple):
    """Sets of requests, as `ScoreHistory` keeps them."""

    runs: int
    prompts: int
    denies: int


class Suggestion(NamedTuple):
    value: float
    # How many of the person's answers it rests on.
    answers: int
    is_stricter: bool


def replay(history: ScoreHistory, options: Approvals, bars: Bars) -> Replay:
    approved, refused = sort_by_bars(history, bars)
    unclear = history.everything & ~approved & ~refused
    by_effect = dict.fromkeys(("allow", "ask", "hold", "deny"), 0)
    effects = effects_by_outcome(options)
    for outcome, requests in (("approve", approved), ("refuse", refused), ("unclear", unclear)):
        by_effect[effects[outcome]] |= requests
    return Replay(by_effect["allow"], by_effect["ask"] | by_effect["hold"], by_effect["deny"])


def value_of(bars: Bars, name: str) -> float:
    return {"approve": bars.approve, "refuse": bars.refuse, **approval_bars(bars)}[name]


def moved(bars: Bars, name: str, value: float) -> Bars:
    highest = 0.5 if name == "harmful" else 0.99
    return bars.model_copy(update={name: round(min(max(value, 0), highest), 2)})


def changes(saved: Bars, trial: Bars) -> dict[str, float]:
    """What to write to make `trial` of `saved`. A bar that was moved and moved back is left."""
    # Without a value of its own, a question's bar would follow the new `approve`.
    inherited = saved.model_copy(update={"approve": trial.approve})
    return {
        name: value
        for name in BAR_NAMES
        if (value := value_of(trial, name))
        != value_of(saved if name == "approve" else inherited, name)
    }


def suggest_all(history: ScoreHistory, options: Approvals) -> dict[str, Suggestion | None]:
    return {name: suggest(history, options, name) for name in BAR_NAMES}


def suggest(history: ScoreHistory, options: Approvals, name: str) -> Suggestion | None:
    """A value for one bar that the person's answers support, if there is one."""
    bars = options.min_confidence
    # For `harmful`, a higher bar lets more through.
    looser = 0.01 if name in ("harmful", "refuse") else -0.01

    def mistakes(value: float) -> int:
        result = replay(history, options, moved(bars, name, value))
        return (
            result.denies & history.wanted if name == "refuse" else result.runs & history.unwanted
        )

    def candidates(step: float) -> list[float]:
        values = (value_of(bars, name) + step * count for count in range(1, 100))
        return list(dict.fromkeys(value_of(moved(bars, name, v), name) for v in values))

    if wrong := mistakes(value_of(bars, name)):
        # A refusal that the person wanted is mended by refusing less.
        safer = candidates(looser if name == "refuse" else -looser)
        value = next((each for each in safer if not mistakes(each)), None)
        return None if value is None else Suggestion(value, wrong.bit_count(), is_stricter=True)
    if name == "refuse":
        return None
    before, best = replay(history, options, bars).runs, None
    for value in candidates(looser):
        if mistakes(value + looser * MARGIN * 100):
            break
        gained = replay(history, options, moved(bars, name, value)).runs & ~before
        answers = (gained & history.wanted).bit_count()
        # Go no further than the answers do.
        if answers >= ANSWERS_FOR_A_SUGGESTION and (not best or answers > best.answers):
            best = Suggestion(value, answers, is_stricter=False)
    return best
