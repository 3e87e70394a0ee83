"""Which model and effort run a turn: a function of the turn, the settings and the judge's odds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from jevtui.features.routing.costs import cached_tokens, turn_cost
from jevtui.features.routing.question import EFFORTS
from jevtui.protocol.routing import Pick, Turn
from jevtui.settings.routing import Auto, Effort
from jevtui.text import compact

MAX_MODELS = 12
# A fuller window leaves no room for the turn, and the host would compact at once.
USABLE_WINDOW = 0.8
# Sums of rounded probabilities must not miss a bar that they equal.
DIGITS = 6


class Route(NamedTuple):
    # None if there is nothing to run the turn on.
    pick: Pick | None
    reason: str
    confidence: float | None = None


class Router:
    def __init__(self, turn: Turn, auto: Auto, effort: Effort, candidates: Sequence[str]) -> None:
        self._turn, self._auto, self._effort = turn, auto, effort
        self.catalog = {model.model: model for model in turn.catalog}
        self._flaws = {name: flaw for name in candidates if (flaw := self._flaw(name))}
        self._pool = [name for name in candidates if name not in self._flaws][:MAX_MODELS]
        # What runs the turn if nothing changes.
        self.current = turn.last if turn.is_running or not turn.selected else turn.selected

    @property
    def options(self) -> list[Pick]:
        """Cheapest first, because the judge leans towards the first."""
        if selected := self._turn.selected:
            return self._picks_of(selected.model) if selected.model in self.catalog else []
        return [
            pick for name in sorted(self._pool, key=self._rank) for pick in self._picks_of(name)
        ]

    @property
    def left_out(self) -> str:
        return " ".join(f"Left out: {name} {flaw}." for name, flaw in self._flaws.items())

    def decide(self, spread: Mapping[Pick, float]) -> Route:
        # A model's efforts share its odds, so these are summed before the bar is applied.
        by_model: defaultdict[str, float] = defaultdict(float)
        for pick, probability in spread.items():
            by_model[pick.model] += probability
        model = max(by_model, key=by_model.__getitem__)
        confidence = min(1.0, round(by_model[model], DIGITS))
        best = max((pick for pick in spread if pick.model == model), key=spread.__getitem__)
        share = round(spread[best] / by_model[model], DIGITS)
        if self._turn.selected:
            pick, remark = self._with_effort(best, share)
            return Route(pick, remark or f"The judge chose {best.effort} effort.", share)
        if confidence < self._auto.min_confidence:
            return self.keep(_doubt(model, confidence, self._auto.min_confidence), confidence)
        if objection := self._objection_to_downgrade(model):
            return self.keep(f"The judge chose {model}, {objection}", confidence)
        pick, remark = self._with_effort(best, share)
        return Route(pick, f"The judge chose {pick}. {remark}".strip(), confidence)

    def only(self, option: Pick) -> Route:
        if objection := self._objection_to_downgrade(option.model):
            return self.keep(f"{option} is the only candidate, {objection}")
        return Route(self._as_it_ran(option.model), f"{option} is the only candidate.")

    def keep(self, cause: str, confidence: float | None = None) -> Route:
        """The current model, if that can still run the turn."""
        route = self._first_able(cause, self.current, *self._reserves())
        return route._replace(confidence=confidence)

    def fall_back(self, cause: str) -> Route:
        if self._turn.is_running and not self._turn.failed:
            return self.keep(cause)
        return self._first_able(cause, *self._reserves())

    def saving(self, pick: Pick) -> float:
        """In dollars, against a session that always runs on the dearest candidate."""
        turn, cached = self._turn, cached_tokens(self._turn)
        is_warm = turn.last is not None and turn.last.model == pick.model
        paid = self._cost(pick.model, cached if is_warm else 0)
        costs = [cost for name in self._pool if (cost := self._cost(name, cached)) is not None]
        return 0.0 if turn.selected or paid is None or not costs else max(costs) - paid

    def _flaw(self, name: str) -> str | None:
        if not (model := self.catalog.get(name)):
            return "is not in the catalog"
        if any(failed.model == name for failed in self._turn.failed):
            return "has failed in this turn"
        if not model.is_current:
            return "is disabled or deprecated"
        if not model.calls_tools:
            return "cannot call tools"
        if self._turn.has_images and not model.reads_images:
            return "cannot read images"
        if model.window and self._turn.tokens > model.window * USABLE_WINDOW:
            return f"has too small a window for {compact(self._turn.tokens)} tokens"
        return None

    def _picks_of(self, name: str) -> list[Pick]:
        offered = self.catalog[name].efforts if self._effort.auto else ()
        picks = [Pick(model=name, effort=effort) for effort in EFFORTS if effort in offered]
        return picks if len(picks) > 1 else [Pick(model=name)]

    def _cost(self, name: str, cached: int = 0) -> float | None:
        return turn_cost(self.catalog[name], self._turn.tokens, cached)

    def _rank(self, name: str) -> float:
        return inf if (cost := self._cost(name)) is None else cost

    def _with_effort(self, best: Pick, share: float) -> tuple[Pick, str]:
        """`best`, or its model at the effort that it has now, with the reason."""
        unchanged = self._as_it_ran(best.model)
        if not best.effort:
            return unchanged, ""
        if share < self._effort.min_confidence:
            return unchanged, _doubt(f"{best.effort} effort", share, self._effort.min_confidence)
        levels = list(EFFORTS)
        if self._turn.is_running and unchanged.effort in levels[levels.index(best.effort) + 1 :]:
            return unchanged, "A running turn's effort is not lowered."
        return best, ""

    def _objection_to_downgrade(self, name: str) -> str | None:
        current = self.current
        if not current or current.model == name or self._flaw(current.model):
            return None
        switching, cold = self._rank(name), self._rank(current.model)
        if self._turn.is_running and not cold < switching < inf:
            return "but a running turn only moves to a dearer model."
        staying = self._cost(current.model, cached_tokens(self._turn))
        if staying is not None and staying < switching < cold:
            return (
                "but losing the prompt cache would cost more than that saves: "
                f"about ${switching:.3f} for the turn, against ${staying:.3f}."
            )
        return None

    def _as_it_ran(self, name: str) -> Pick:
        current = self.current
        if current and current.model == name and current.effort in self.catalog[name].efforts:
            return current
        return Pick(model=name)

    def _reserves(self) -> list[Pick | None]:
        if self._turn.selected:
            return [self._turn.selected]
        fallback = Pick(model=self._auto.fallback) if self._auto.fallback else None
        return [fallback, self._turn.last, *(Pick(model=n) for n in (*self._pool, *self._flaws))]

    def _first_able(self, cause: str, *choices: Pick | None) -> Route:
        names = [pick.model for pick in choices if pick and pick.model in self.catalog]
        # A provider that the person never named gets the conversation only if nothing else can.
        names = names or self._host_default()
        if able := next((name for name in names if not self._flaw(name)), None):
            pick = self._as_it_ran(able)
        elif rest := [name for name in names if Pick(model=name) not in self._turn.failed]:
            # The host compacts a conversation that does not fit even the roomiest.
            pick = Pick(model=max(rest, key=lambda name: self.catalog[name].window or inf))
        else:
            return Route(None, f"{cause} No other model is available.")
        return Route(pick, f"{cause} The turn runs on {pick}.")

    def _host_default(self) -> list[str]:
        if self._turn.failed or self._turn.selected:
            return []
        if self._turn.default in self.catalog:
            return [self._turn.default]
        return [name for name in self.catalog if not self._flaw(name)][:1] or [*self.catalog][:1]


def _doubt(choice: str, confidence: float, bar: float) -> str:
    return f"The judge was unsure: it gave {choice} {confidence:.2f}, below {bar:.2f}."
