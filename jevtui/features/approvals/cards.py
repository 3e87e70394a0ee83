"""What the person is shown about a request that waits."""

from jevtui.features.approvals.always import usual_rules
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.judge_inquiry import short_task
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.shown_text import shown_detail
from jevtui.protocol.messages import Card, Exposure, Verdict
from jevtui.secrets.values import scrub
from jevtui.shell.operations import Part
from jevtui.text import elide

MAX_SHOWN_CHARACTERS = 300_000


def card_for(facts: Facts, plan: Plan, verdict: Verdict, exposure: Exposure | None) -> Card:
    request = facts.request
    always = usual_rules(facts)
    return Card(
        verdict=verdict.model_copy(update={"rule": always[0].resource if len(always) == 1 else ""}),
        text=_shown(request.subject),
        marks=_marks(request.subject, plan.parts),
        workdir=scrub(request.workdir),
        detail=_shown(shown_detail(facts)),
        task=short_task(request.task),
        loses=scrub(facts.loses),
        always=always,
        trust_would_allow=_trust_would_allow(facts),
        can_reveal=bool(exposure and (exposure.files or exposure.whole)),
    )


def _shown(text: str) -> str:
    text = scrub(text)
    hidden = len(text) - MAX_SHOWN_CHARACTERS
    if hidden <= 0:
        return text
    return f"{elide(text, MAX_SHOWN_CHARACTERS)}\n[{hidden:,} more characters are not shown]"


def _marks(subject: str, parts: tuple[Part, ...]) -> tuple[tuple[int, int], ...]:
    """The parts' places in the scrubbed text, counted in characters."""
    encoded = subject.encode()

    def position(offset: int) -> int:
        return len(scrub(encoded[:offset].decode(errors="ignore")))

    spans = list(dict.fromkeys(part.span for part in parts if part.span[1]))[:10]
    return tuple((position(start), position(end)) for start, end in spans)


def _trust_would_allow(facts: Facts) -> bool:
    if facts.project.trusted:
        return False
    plan = climb(facts.trusting())
    # A request that waits is never released on the strength of OpenCode's own rules.
    return plan.runs_unasked and plan.by != "host"
