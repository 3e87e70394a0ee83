"""What is to be done with a request."""

from dataclasses import dataclass
from typing import Literal

from jevtui.features.approvals.findings import Finding
from jevtui.protocol.messages import Decider, Effect, Judgment, Step
from jevtui.settings.models import Hint
from jevtui.shell.operations import Part


@dataclass(frozen=True)
class Plan:
    effect: Effect
    by: Decider
    step: Step
    reason: str
    # The parts of the request that brought this about.
    parts: tuple[Part, ...] = ()
    judgment: Judgment | None = None
    # A missing fact that may change the plan: what the host's own rules say, or the judge's answer
    # to the approval or the escalation questions. If it cannot be had, the plan stands as it is.
    needs: Literal["host", "approval", "escalation"] | None = None
    # What is saved before it runs, whoever allows it.
    saves: tuple[Finding, ...] = ()
    # It is allowed only inside the sandbox.
    contained: bool = False
    # From the person's rules that match: notes for the agent, and remarks for the judge.
    hints: tuple[Hint, ...] = ()
    contexts: tuple[str, ...] = ()

    @property
    def runs_unasked(self) -> bool:
        return self.effect == "allow" and not self.needs
