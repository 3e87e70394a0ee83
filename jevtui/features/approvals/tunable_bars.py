"""The bars that Tuning can move: those of approvals, and those of escalation for one action."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from jevtui.features.approvals.bars import (
    Limits,
    approval_bars,
    effects_by_outcome,
    effects_of_escalation,
)
from jevtui.protocol.messages import Effect
from jevtui.settings.escalation import NEVER, Escalation
from jevtui.settings.models import Approvals


@dataclass(frozen=True)
class ApprovalBars:
    options: Approvals

    @property
    def table(self) -> tuple[str, ...]:
        """Where the config keeps them."""
        return "approvals", "minConfidence"

    @property
    def values(self) -> dict[str, float]:
        bars = self.options.min_confidence
        return {"approve": bars.approve, **approval_bars(bars), "refuse": bars.refuse}

    @property
    def limits(self) -> Limits:
        return Limits.of(self.options.min_confidence)

    @property
    def effects(self) -> Mapping[str, Effect]:
        return effects_by_outcome(self.options)

    def is_floor(self, name: str) -> bool:
        """Whether lowering it lets more through."""
        return name not in ("harmful", "refuse")

    def moved(self, name: str, value: float) -> Self:
        update = {name: _within(value, 0.5 if name == "harmful" else 0.99)}
        bars = self.options.min_confidence.model_copy(update=update)
        return replace(self, options=self.options.model_copy(update={"min_confidence": bars}))

    def changes_to(self, values: Mapping[str, float]) -> dict[str, float]:
        """What to write to get those values. A bar that was moved and moved back is left."""
        # Without a value of its own, a question's bar would follow the new `approve`.
        is_moved = values["approve"] != self.values["approve"]
        inherited = self.moved("approve", values["approve"]) if is_moved else self
        return _differing(values, inherited.values | {"approve": self.values["approve"]})


@dataclass(frozen=True)
class EscalationBars:
    options: Escalation
    action: str

    @property
    def table(self) -> tuple[str, ...]:
        return "approvals", "escalate", self.action

    @property
    def values(self) -> dict[str, float]:
        # `privileged` is a yes or a no, and has a switch.
        return {name: bar for name, bar in self.limits.triggers.items() if name != "privileged"}

    @property
    def limits(self) -> Limits:
        return Limits.for_escalation(self.options, self.action)

    @property
    def effects(self) -> Mapping[str, Effect]:
        return effects_of_escalation(self.options)

    def is_floor(self, name: str) -> bool:
        return False

    def moved(self, name: str, value: float) -> Self:
        own = getattr(self.options, self.action).model_copy(update={name: _within(value, NEVER)})
        return replace(self, options=self.options.model_copy(update={self.action: own}))

    def changes_to(self, values: Mapping[str, float]) -> dict[str, float]:
        return _differing(values, self.values)


TunableBars = ApprovalBars | EscalationBars


def tunable_bars_of(options: Approvals, escalated: str) -> TunableBars:
    return EscalationBars(options.escalate, escalated) if escalated else ApprovalBars(options)


def _within(value: float, highest: float) -> float:
    return round(min(max(value, 0), highest), 2)


def _differing(values: Mapping[str, float], before: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value != before[name]}
