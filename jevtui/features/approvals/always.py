"""The rules that "always" can add for a request, from the narrowest to the widest."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.places import Zone
from jevtui.features.approvals.rules import OUTSIDE_ACTION, is_catch_all
from jevtui.protocol.messages import MAX_RULE_CHARACTERS, MAX_RULES, AllowRule
from jevtui.protocol.rules import Breadth, RuleChoice
from jevtui.secrets.values import scrub
from jevtui.settings.models import ProjectRule
from jevtui.shell.operations import Kind, Part
from jevtui.shell.table import is_routine

Rules = tuple[AllowRule, ...]
# What stands in the way of a part, to the rule that would allow it.
_Widening = Callable[[Facts, Part, list[Finding]], AllowRule | None]

_UP_TO_A_HOST = re.compile(r"[^*?]*?https?://[\w.:-]+(?=/|$)")


def usual_rules(facts: Facts) -> Rules:
    """What "always" adds unless the person chooses: the narrowest rules that are of use."""
    return _rules(facts, _usual)


def choices(facts: Facts) -> list[RuleChoice]:
    found = {breadth: _rules(facts, widening) for breadth, widening in _BREADTHS.items()}
    # A breadth that widens no part gives the exact rules. Those of a plain push are its branch's.
    exact = found["exact"]
    return [
        RuleChoice(breadth=breadth, rules=rules)
        for breadth, rules in found.items()
        if rules and (breadth == "exact" or rules != exact)
    ]


def problem_with(rules: Rules, facts: Facts) -> str:
    """Why rules that the person has edited cannot be added. Empty if they can."""
    if not rules:
        return "No rule can cover this request alone. Approve it once instead."
    for rule in rules:
        if not _rule(rule.action, rule.resource):
            return f"A rule is one line of up to {MAX_RULE_CHARACTERS} characters."
        if rule.action not in (facts.request.action, OUTSIDE_ACTION):
            return f"This is no {rule.action} request."
        if scrub(rule.resource) != rule.resource:
            return "A rule must not hold a secret."
        if not rule.resource.strip("* ") and facts.request.subject != "*":
            return "That would allow everything. Name what to allow."
        if stricter := _stricter_rule(facts, rule, ("deny",)):
            return f"It could override your rule that denies `{stricter}`."
    return "" if would_allow(rules, facts) else "It does not cover this request."


def would_allow(rules: Rules, facts: Facts) -> bool:
    added = as_rules_of(facts.places.project, rules)
    plan = climb(replace(facts, session_rules=(*facts.session_rules, *added)))
    return plan.runs_unasked and not plan.contained


def as_rules_of(project: str, rules: Sequence[AllowRule]) -> list[ProjectRule]:
    return [
        ProjectRule(action=rule.action, resource=rule.resource, effect="allow", folder=project)
        for rule in rules
    ]


def _rules(facts: Facts, widening: _Widening) -> Rules:
    """A rule for each part that stands in the way. None unless they do allow the request."""
    highest = Level.NEEDS_TRUST if facts.project.trusted else Level.FREE
    blocking: dict[Part, list[Finding]] = {}
    for finding in facts.findings:
        if finding.level > highest:
            blocking.setdefault(finding.part, []).append(finding)
    rules: dict[AllowRule, None] = {}
    for part in blocking or facts.parts:
        findings = blocking.get(part, [])
        # The rule for a wrapper or task covers what it runs, unless that is gated.
        if part.parent in blocking and all(each.level < Level.DESTRUCTIVE for each in findings):
            continue
        wider = widening(facts, part, findings)
        # A wider rule comes last, so it could override one of the person's stricter rules.
        if not wider or _stricter_rule(facts, wider, ("ask", "deny", "system-one")):
            wider = _exact(facts, part, findings)
        if not wider or len(rules) == MAX_RULES:
            return ()
        rules[wider] = None
    return () if problem_with(tuple(rules), facts) else tuple(rules)


def _rule(action: str, resource: str) -> AllowRule | None:
    fits = 0 < len(resource) <= MAX_RULE_CHARACTERS and "\n" not in resource
    return AllowRule(action=action, resource=resource) if fits else None


def _exact(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    action, text = facts.request.action, part.prefix + part.text
    # OpenCode's globs have no escape, so a rule cannot match a literal wildcard alone.
    is_literal = not re.search(r"[*?]", text) or (action != "shell" and text == "*")
    return _rule(action, text) if is_literal and not _reads_code(findings) else None


def _usual(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    if facts.request.action == "webfetch":
        return _host(facts, part, findings)
    # Such as `pytest` or `git commit`, which wait only because the project is not trusted.
    is_tame = findings and all(finding.level is Level.NEEDS_TRUST for finding in findings)
    return _prefix(facts, part, findings) if is_tame and is_routine(part.name) else None


def _branch(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    return _rule("shell", facts.pushes.get(part, ""))


def _prefix(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    words = list(part.name)
    # `python *` would allow any code, so the script is part of the prefix.
    if any(finding.operation.kind is Kind.RUN for finding in findings):
        words += part.arguments[:1]
        if words[-1].startswith("-"):
            return None
    prefix = " ".join(words)
    is_spelled_so = prefix and f"{part.text} ".startswith(f"{prefix} ")
    return _rule("shell", f"{prefix} *") if is_spelled_so and not _reads_code(findings) else None


def _folder(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    places = [each.place for each in findings or facts.findings if each.place and each.part is part]
    outside = [place.path for place in places if place.zone in (Zone.OUTSIDE, Zone.SCRATCH)]
    if outside:
        folder = os.path.commonpath(
            [p if os.path.isdir(p) else os.path.dirname(p) for p in outside]
        )
        is_particular = folder not in ("/", facts.places.machine.home)
        return _rule(OUTSIDE_ACTION, f"{folder}/*") if is_particular else None
    folder = os.path.dirname(part.text) if places and facts.request.action != "shell" else ""
    return _rule(facts.request.action, f"{folder}/*") if folder else None


def _host(facts: Facts, part: Part, findings: list[Finding]) -> AllowRule | None:
    start = _UP_TO_A_HOST.match(part.text)
    return _rule(facts.request.action, f"{start[0]}/*") if start else None


_BREADTHS: dict[Breadth, _Widening] = {
    "exact": _exact,
    "branch": _branch,
    "host": _host,
    "folder": _folder,
    "prefix": _prefix,
}


def _reads_code(findings: list[Finding]) -> bool:
    return any(finding.operation.kind is Kind.INLINE for finding in findings)


def _stricter_rule(facts: Facts, wider: AllowRule, effects: tuple[str, ...]) -> str:
    """The resource of a rule of the person's that a rule with a wildcard may overlap."""
    start, *rest = re.split(r"[*?]", wider.resource)
    for rule in facts.project.approvals.permissions if rest else ():
        fixed = re.split(r"[*?]", rule.resource)[0].strip()
        overlaps = fixed.startswith(start.strip()) or start.startswith(fixed)
        is_about_it = rule.action in ("*", wider.action) and not is_catch_all(rule)
        if overlaps and is_about_it and rule.effect in effects:
            return rule.resource
    return ""
