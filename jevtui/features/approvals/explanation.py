"""A ruling with each part of its request spelled out, for `jevtui check` and the dashboard."""

from jevtui.features.approvals.findings import Level
from jevtui.features.approvals.ladder import Ladder, Ruling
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


def explain(ladder: Ladder, ruling: Ruling) -> Explanation:
    effects: dict[Part, dict[tuple[str, str], None]] = {part: {} for part in ladder.facts.parts}
    for finding in ladder.facts.findings:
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
        effect=ruling.effect,
        by=ruling.by,
        step=ruling.step,
        reason=scrub(ruling.reason),
        loses=scrub(ladder.facts.loses),
        parts=parts,
    )


def _depth(part: Part) -> int:
    return 1 + _depth(part.parent) if part.parent else 0
