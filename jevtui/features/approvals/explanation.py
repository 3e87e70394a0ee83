"""A plan with each part of its request spelled out, for `jevtui check` and the dashboard."""

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Level
from jevtui.features.approvals.plan import Plan
from jevtui.protocol.messages import ExplainedPart, Explanation
from jevtui.secrets.values import scrub
from jevtui.shell.operations import Part
from jevtui.text import elide

_WEIGHTS = {
    Level.FREE: "safe",
    Level.NEEDS_TRUST: "if trusted",
    Level.UNCERTAIN: "uncertain",
    Level.DESTRUCTIVE: "gated",
    Level.SECRET: "gated",
    Level.TOO_BIG: "gated",
    Level.CATASTROPHE: "denied",
}


def explain(facts: Facts, plan: Plan) -> Explanation:
    effects: dict[Part, dict[tuple[str, str], None]] = {part: {} for part in facts.parts}
    for finding in facts.findings:
        effects[finding.part][_WEIGHTS[finding.level], scrub(finding.why)] = None
    parts = [
        ExplainedPart(
            text=elide(scrub(part.prefix + part.text), 200),
            depth=_depth(part),
            effects=list(found) or [("safe", "has no effect of its own")],
        )
        for part, found in effects.items()
    ]
    return Explanation(
        effect=plan.effect,
        by=plan.by,
        step=plan.step,
        reason=plan.reason,
        contained=plan.contained,
        loses=scrub(facts.loses),
        parts=parts,
    )


def _depth(part: Part) -> int:
    return 1 + _depth(part.parent) if part.parent else 0
