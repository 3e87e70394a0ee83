"""What the person is shown about a request that waits, and the rule that "always" would write."""

import re
from dataclasses import replace

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.judge_inquiry import short_task
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.rules import is_catch_all
from jevtui.features.approvals.shown_text import shown_detail
from jevtui.protocol.messages import AllowRule, Card, Exposure, Verdict
from jevtui.secrets.values import scrub
from jevtui.settings.models import Project, ProjectRule
from jevtui.shell.operations import Kind, Part
from jevtui.shell.table import is_routine
from jevtui.text import elide

MAX_SHOWN_CHARACTERS = 300_000
MAX_RULE_CHARACTERS = 300
MAX_RULES = 5
_ORIGIN = re.compile(r"https?://[\w.:-]+/")


def card_for(facts: Facts, plan: Plan, verdict: Verdict, exposure: Exposure | None) -> Card:
    request = facts.request
    always = _always(facts)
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


def _always(facts: Facts) -> tuple[AllowRule, ...]:
    """The narrowest useful rules that would allow this request, if there are any that do."""
    project = facts.project
    highest = Level.NEEDS_TRUST if project.trusted else Level.FREE
    blocking: dict[Part, list[Finding]] = {}
    for finding in facts.findings:
        if finding.level > highest:
            blocking.setdefault(finding.part, []).append(finding)
    resources = [
        _resource(facts, part, blocking.get(part, []), project)
        for part in blocking or facts.parts
        if part.parent not in blocking or any(f.level >= Level.DESTRUCTIVE for f in blocking[part])
    ]
    if None in resources or len(set(resources)) > MAX_RULES:
        return ()
    rules = [
        ProjectRule(
            action=facts.request.action,
            resource=resource,
            effect="allow",
            folder=facts.places.project,
        )
        for resource in dict.fromkeys(filter(None, resources))
    ]
    with_rules = project.with_rules([*project.approvals.permissions, *rules])
    if not climb(replace(facts, project=with_rules)).runs_unasked:
        return ()
    return tuple(AllowRule(action=rule.action, resource=rule.resource) for rule in rules)


def _resource(facts: Facts, part: Part, findings: list[Finding], project: Project) -> str | None:
    action, exact = facts.request.action, part.prefix + part.text
    if scrub(exact) != exact:
        return None
    if action != "shell" and exact == "*":
        return exact
    # A wider rule comes last, so it could override one of the person's stricter rules.
    may_widen = not any(
        rule.effect != "allow" and not is_catch_all(rule) and _may_overlap(rule.resource, part)
        for rule in project.approvals.permissions
    )
    if may_widen and action == "webfetch" and (origin := _ORIGIN.match(exact)):
        return f"{origin[0]}*"
    if may_widen and (prefix := _safe_prefix(part, findings)):
        return f"{prefix} *"
    # OpenCode's globs have no escape, so a rule cannot match a literal wildcard alone.
    is_literal = not re.search(r"[*?\n]", exact) and 0 < len(exact) <= MAX_RULE_CHARACTERS
    reads_code = any(finding.operation.kind is Kind.INLINE for finding in findings)
    return exact if is_literal and not reads_code else None


def _safe_prefix(part: Part, findings: list[Finding]) -> str | None:
    """`pytest`, `git commit`: a command that waits only because the project is not trusted."""
    name = " ".join(part.name)
    is_tame = findings and all(finding.level is Level.NEEDS_TRUST for finding in findings)
    return name if is_tame and part.text.startswith(name) and is_routine(part.name) else None


def _may_overlap(resource: str, part: Part) -> bool:
    fixed = re.split(r"[*?]", resource)[0]
    start = " ".join(part.name) or part.text[:12]
    return fixed.startswith(start) or start.startswith(fixed.strip())


def _trust_would_allow(facts: Facts) -> bool:
    if facts.project.trusted:
        return False
    plan = climb(facts.trusting())
    # A request that waits is never released on the strength of OpenCode's own rules.
    return plan.runs_unasked and plan.by != "host"
