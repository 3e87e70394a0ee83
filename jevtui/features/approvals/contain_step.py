"""The step of the ladder that runs a command contained, in place of asking about it."""

from dataclasses import replace

from jevtui.features.approvals import steps
from jevtui.features.approvals.containment import asks_to_leave, is_settled_inside
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding
from jevtui.features.approvals.host_rules import expected_effect
from jevtui.features.approvals.matched_rules import MatchedRules
from jevtui.features.approvals.plan import Plan
from jevtui.protocol.messages import Step
from jevtui.shell.operations import Kind


def contain(facts: Facts, rules: MatchedRules) -> Plan | None:
    if not facts.containment or rules.trespasses or _rule_wants_the_judge(rules):
        return None
    if doubts := steps.open_findings(facts, rules):
        if _host_allows(facts, rules) or not all(map(is_settled_inside, doubts)):
            return None
    elif not (facts.project.contain.tasks and (doubts := _tasks(facts, rules))):
        return None
    why = steps.sentence(max(doubts, key=lambda finding: finding.level).why)
    parts = tuple(dict.fromkeys(finding.part for finding in doubts))
    if asks_to_leave(facts.request):
        reason = f"The agent asks to run it outside the sandbox. {why}"
        asked = Plan("ask", "host", Step.HOST, reason, parts)
        return (
            replace(asked, needs="host") if facts.awaits_host else steps.with_judgment(asked, facts)
        )
    if not facts.request.can_contain:
        return None
    return Plan("allow", "local", Step.LOCAL_ALLOW, f"{why} It runs contained.", contained=True)


def _rule_wants_the_judge(rules: MatchedRules) -> bool:
    return any(rule.effect == "system-one" for rule, _ in rules.own.all())


def _tasks(facts: Facts, rules: MatchedRules) -> list[Finding]:
    return [f for f in facts.findings if f.operation.kind is Kind.TASK and not rules.covers(f)]


def _host_allows(facts: Facts, rules: MatchedRules) -> bool:
    """The sandbox is set up before OpenCode 2 says what its rules make of a command."""
    seen = [part.text for part in facts.parts if facts.host_sees(part)]
    effect = facts.request.host_effect or expected_effect(facts.request, seen)
    return (effect == "allow" and not facts.ignored_rules) or rules.host_rule_allows
