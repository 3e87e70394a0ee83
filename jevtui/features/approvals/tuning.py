"""What other bars would have made of the recorded judgments."""

from typing import NamedTuple

from jevtui.features.approvals.bars import sort_by_bars
from jevtui.features.approvals.tunable_bars import TunableBars
from jevtui.ledger.scores import ScoreHistory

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


def replay(history: ScoreHistory, tunable: TunableBars) -> Replay:
    approved, refused = sort_by_bars(history, tunable.limits)
    unclear = history.everything & ~approved & ~refused
    by_effect, effects = dict.fromkeys(("allow", "ask", "hold", "deny"), 0), tunable.effects
    for outcome, requests in (("approve", approved), ("refuse", refused), ("unclear", unclear)):
        by_effect[effects[outcome]] |= requests
    return Replay(by_effect["allow"], by_effect["ask"] | by_effect["hold"], by_effect["deny"])


def suggest_all(history: ScoreHistory, tunable: TunableBars) -> dict[str, Suggestion | None]:
    return {name: suggest(history, tunable, name) for name in tunable.values}


def suggest(history: ScoreHistory, tunable: TunableBars, name: str) -> Suggestion | None:
    """A value for one bar that the person's answers support, if there is one."""
    saved, looser = tunable.values[name], -0.01 if tunable.is_floor(name) else 0.01

    def mistakes(value: float) -> int:
        result = replay(history, tunable.moved(name, value))
        return (
            result.denies & history.wanted if name == "refuse" else result.runs & history.unwanted
        )

    def candidates(step: float) -> list[float]:
        values = (saved + step * count for count in range(1, 102))
        return list(dict.fromkeys(tunable.moved(name, value).values[name] for value in values))

    if wrong := mistakes(saved):
        # A refusal that the person wanted is mended by refusing less.
        safer = candidates(looser if name == "refuse" else -looser)
        value = next((each for each in safer if not mistakes(each)), None)
        return None if value is None else Suggestion(value, wrong.bit_count(), is_stricter=True)
    if name == "refuse":
        return None
    before, best = replay(history, tunable).runs, None
    for value in candidates(looser):
        if mistakes(value + looser * MARGIN * 100):
            break
        gained = replay(history, tunable.moved(name, value)).runs & ~before
        answers = (gained & history.wanted).bit_count()
        # Go no further than the answers do.
        if answers >= ANSWERS_FOR_A_SUGGESTION and (not best or answers > best.answers):
            best = Suggestion(value, answers, is_stricter=False)
    return best
