"""The steps of the ladder. Each gives a plan, or None to leave the request to the next."""

from dataclasses import replace

from jevtui.features.approvals.bars import ESCALATING, effects_by_outcome, effects_of_escalation
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.host_rules import unevaluated_effect
from jevtui.features.approvals.matched_rules import MatchedRules
from jevtui.features.approvals.path_rules import Trespass
from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.rules import Matching, is_catch_all
from jevtui.protocol.messages import Effect, Step
from jevtui.settings.models import Rule
from jevtui.shell.operations import Kind, Part

_LOCAL_ACTIONS = frozenset({"shell", "read", "grep", "glob", "edit", "session_move"})
_REACHES_OUT = frozenset(
    {Kind.NETWORK, Kind.FORGE, Kind.RUN, Kind.INLINE, Kind.TASK}
    | {Kind.UNKNOWN, Kind.UNPARSED, Kind.DANGER, Kind.SYSTEM, Kind.SERVE, Kind.INSPECT}
    | {Kind.INSTALL, Kind.KILL}
)
# These do nothing themselves. What a subagent goes on to do is held in its turn.
_INERT_ACTIONS = ("question", "skill", "subagent", "task", "todowrite", "jev_")
_REASONS_SHOWN = 3


def approvals_are_off(facts: Facts, rules: MatchedRules) -> Plan | None:
    if facts.project.approvals.enabled:
        return None
    effect = facts.request.host_effect or "allow"
    left_to_host = Plan(effect, "host", Step.HOST, "Approvals are switched off.")
    return (
        _host_rule("deny", facts, rules)
        # Scrubbing and pruning go on with approvals off, so their placeholders are still refused.
        or placeholder(facts, rules)
        or replace(left_to_host, needs="host" if facts.awaits_host else None)
    )


def catastrophe(facts: Facts, rules: MatchedRules) -> Plan | None:
    return _gate("deny", Step.CATASTROPHE, rules.gated(Level.CATASTROPHE), facts)


def deny_rule(facts: Facts, rules: MatchedRules) -> Plan | None:
    return _own_rule("deny", rules.configured) or _host_rule("deny", facts, rules)


def placeholder(facts: Facts, rules: MatchedRules) -> Plan | None:
    refusal = facts.placeholder
    return refusal and Plan("deny", "gate", refusal.step, refusal.reason)


def broken_config(facts: Facts, rules: MatchedRules) -> Plan | None:
    if not facts.config_problem:
        return None
    reason = f"The config is broken, so nothing runs unasked. {facts.config_problem}"
    return Plan("hold", "fail", Step.RULES, reason)


def too_big(facts: Facts, rules: MatchedRules) -> Plan | None:
    effect: Effect = "deny" if facts.project.approvals.on_gate == "deny" else "hold"
    return _gate(effect, Step.DESTRUCTIVE_GATE, rules.gated(Level.TOO_BIG), facts)


def secret_gate(facts: Facts, rules: MatchedRules) -> Plan | None:
    effect = facts.project.approvals.on_gate
    return _gate(effect, Step.SECRET_GATE, rules.gated(Level.SECRET), facts)


def destructive_gate(facts: Facts, rules: MatchedRules) -> Plan | None:
    options = facts.project.approvals
    gate = _gate(options.on_gate, Step.DESTRUCTIVE_GATE, rules.gated(Level.DESTRUCTIVE), facts)
    if not (gate and options.sandbox and facts.request.action == "shell"):
        return gate
    # With `approvals.sandbox`, a clear answer from the judge replaces the gate.
    if suspicion(facts, rules) or facts.obstacle or ask_rule(facts, rules):
        return gate
    return gate if path_rule(facts, rules) else with_judgment(gate, facts)


def suspicion(facts: Facts, rules: MatchedRules) -> Plan | None:
    parts = _suspect_parts(facts)
    return Plan("hold", "gate", Step.DESTRUCTIVE_GATE, _suspect(facts), parts) if parts else None


def obstacle(facts: Facts, rules: MatchedRules) -> Plan | None:
    return Plan("hold", "fail", Step.DESTRUCTIVE_GATE, facts.obstacle) if facts.obstacle else None


def ask_rule(facts: Facts, rules: MatchedRules) -> Plan | None:
    return _own_rule("ask", rules.own) or _host_rule("ask", facts, rules)


def path_rule(facts: Facts, rules: MatchedRules) -> Plan | None:
    certain = next((each for each in rules.trespasses if each.is_certain), None)
    return certain and Plan("ask", "rule", Step.RULES, _explain(certain), (certain.finding.part,))


def local_allow(facts: Facts, rules: MatchedRules) -> Plan | None:
    if _doubt(facts, rules):
        return None
    for rule, _ in rules.own.all():
        if rule.effect == "allow":
            return Plan("allow", "rule", Step.RULES, f"Your rule `{rule.resource}` allows it.")
    if work := _trusted_work(facts, rules):
        reason = sentence(f"{work.why}, in a trusted project")
    elif facts.request.action == "edit":
        reason = "It is an ordinary edit in the project."
    elif facts.request.action == "session_move":
        reason = "It moves the session within the project."
    else:
        reason = "It only reads, in the project."
    return _with_escalation(Plan("allow", "local", Step.LOCAL_ALLOW, reason), facts)


def host_allow(facts: Facts, rules: MatchedRules) -> Plan | None:
    request = facts.request
    if facts.awaits_host:
        return replace(_unsettled(facts, rules), needs="host")
    asks = facts.ignored_rules or (request.host_effect or unevaluated_effect(request)) == "ask"
    if asks and not rules.host_rule_allows:
        return None
    reason = f"OpenCode's rules allow it. {_unsettled(facts, rules).reason}"
    return _with_escalation(Plan("allow", "host", Step.HOST, reason), facts)


def judge(facts: Facts, rules: MatchedRules) -> Plan:
    return with_judgment(_unsettled(facts, rules), facts)


def open_findings(facts: Facts, rules: MatchedRules) -> list[Finding]:
    """Those that neither a rule nor the project's trust allows."""
    highest = Level.NEEDS_TRUST if facts.project.trusted else Level.FREE
    is_local = facts.request.action in _LOCAL_ACTIONS
    return [
        finding
        for finding in facts.findings
        if not (is_local and finding.level <= highest) and not rules.covers(finding)
    ]


def sentence(why: str) -> str:
    return f"{why}." if why.startswith(("`", "jevtui")) else f"It {why}."


def _unsettled(facts: Facts, rules: MatchedRules) -> Plan:
    plan = _doubt(facts, rules)
    assert plan, "a request with nothing in doubt ends at the local allow"
    return plan


def _doubt(facts: Facts, rules: MatchedRules) -> Plan | None:
    """An ask that says why the request cannot be allowed locally. None if it can."""

    def ask(reason: str, *parts: Part | None) -> Plan:
        return Plan("ask", "host", Step.HOST, reason, tuple(filter(None, parts)))

    if rules.trespasses:
        return ask(_explain(rules.trespasses[0]), rules.trespasses[0].finding.part)
    if blocking := open_findings(facts, rules):
        worst = max(blocking, key=lambda finding: finding.level)
        untrusted = ", and the project is not trusted" if worst.level is Level.NEEDS_TRUST else ""
        return ask(sentence(worst.why + untrusted), *(finding.part for finding in blocking))
    for rule, part in rules.own.all():
        if rule.effect == "system-one":
            return ask(f"Your rule `{rule.resource}` sends it to the judge.", part)
    if facts.request.action == "shell" and not facts.project.approvals.readonly_allow:
        unmatched = [part for part in facts.parts if part not in rules.own.by_part]
        if unmatched and not _trusted_work(facts, rules):
            return ask("It only reads, but `readonlyAllow` is off.", *unmatched)
    return None


def _trusted_work(facts: Facts, rules: MatchedRules) -> Finding | None:
    needing_trust = (f for f in facts.findings if f.level is Level.NEEDS_TRUST)
    return next((finding for finding in needing_trust if not rules.covers(finding)), None)


def with_judgment(unjudged: Plan, facts: Facts) -> Plan:
    """The judge's answer to the approval questions, in place of the plan that holds without it."""
    judgment, options = facts.judgment, facts.project.approvals
    if not judgment or judgment.is_escalation:
        return replace(unjudged, needs="approval")
    plan = replace(unjudged, reason=f"{unjudged.reason} {judgment.reason}", judgment=judgment)
    if unjudged.by == "gate" and judgment.outcome in ("unclear", "fail"):
        return plan
    effect = (effects_by_outcome(options) | {"fail": options.on_fail})[judgment.outcome]
    return replace(plan, effect=effect, by=judgment.by, step=Step.JUDGE)


def _with_escalation(allowed: Plan, facts: Facts) -> Plan:
    """With `escalate` on, the judge may stop what the host allows and no rule of yours covers."""
    request, judgment = facts.request, facts.judgment
    options = facts.project.approvals.escalate
    if not options.enabled or request.action not in ESCALATING or request.host_effect == "ask":
        return allowed
    if facts.awaits_host:
        return replace(allowed, needs="host")
    if not judgment or not judgment.is_escalation:
        return replace(allowed, needs="escalation")
    if judgment.outcome == "fail":
        reason = f"OpenCode allows it, but `escalate` is on. {judgment.reason}"
        return Plan("hold", "fail", Step.JUDGE, reason, (), judgment)
    effect = effects_of_escalation(options)[judgment.outcome]
    reason = f"OpenCode allows it. {judgment.reason}"
    return Plan(effect, judgment.by, Step.JUDGE, reason, (), judgment)


def _gate(effect: Effect, step: Step, findings: list[Finding], facts: Facts) -> Plan | None:
    if not findings:
        return None
    whys = list(dict.fromkeys(finding.why for finding in findings))
    sentences = [sentence(why) for why in whys[:_REASONS_SHOWN]]
    if len(whys) > _REASONS_SHOWN:
        sentences.append("And more.")
    # `onGate = "ask"` must not let through what would be held without any gate.
    held_for = [_suspect(facts)] if _suspect_parts(facts) else []
    held_for += filter(None, [facts.obstacle])
    if held_for and effect != "deny":
        effect, sentences = "hold", sentences + held_for
    return Plan(effect, "gate", step, " ".join(sentences), tuple(each.part for each in findings))


def _suspect_parts(facts: Facts) -> tuple[Part, ...]:
    request = facts.request
    if not request.suspicion or request.action.startswith(_INERT_ACTIONS):
        return ()
    return tuple(each.part for each in facts.findings if each.operation.kind in _REACHES_OUT)


def _suspect(facts: Facts) -> str:
    return (
        f"{facts.request.suspicion}, so what uses the network or runs code is held until the "
        "user's next prompt."
    )


def _own_rule(effect: Effect, rules: Matching[Rule]) -> Plan | None:
    for rule, part in rules.all():
        if rule.effect == effect:
            reason = f"Your rule `{rule.resource}` {_verb(effect)} it."
            return Plan(effect, "rule", Step.RULES, reason, (part,) if part else ())
    return None


def _host_rule(effect: Effect, facts: Facts, rules: MatchedRules) -> Plan | None:
    for rule, part in rules.host.all():
        if rule.effect != effect:
            continue
        reason = f"The OpenCode rule `{rule.action} {rule.resource}` {_verb(effect)} it."
        if effect == "deny":
            # The host would deny it too, unless jevtui's catch-all rules hide this one.
            if part and (facts.host_sees(part) or not is_catch_all(rule)):
                return Plan("deny", "host", Step.HOST_DENY, reason)
        # A catch-all hands over to jevtui, and "always" at the host's prompt outranks a rule.
        elif not is_catch_all(rule) and (
            facts.request.host_effect != "allow" or facts.ignored_rules
        ):
            return Plan("ask", "rule", Step.RULES, reason, (part,) if part else ())
    return None


def _verb(effect: Effect) -> str:
    return "denies" if effect == "deny" else "asks about"


def _explain(trespass: Trespass) -> str:
    rule = f"{trespass.rule.action} {trespass.rule.resource}"
    verb = "guards" if trespass.is_certain else "may guard"
    return sentence(f"{trespass.finding.why}, which the rule `{rule}` {verb}")
