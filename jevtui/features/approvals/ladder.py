"""The one decision: facts in, a plan out. It reads nothing and waits for nothing."""

from dataclasses import replace

from jevtui.features.approvals import steps
from jevtui.features.approvals.contain_step import contain
from jevtui.features.approvals.containment import asks_to_leave
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.matched_rules import MatchedRules
from jevtui.features.approvals.plan import Plan
from jevtui.features.saving.targets import targets_in
from jevtui.secrets.values import scrub

# The first step that gives a plan decides.
_STEPS = (
    steps.approvals_are_off,
    steps.catastrophe,
    steps.deny_rule,
    steps.placeholder,
    steps.broken_config,
    steps.too_big,
    steps.secret_gate,
    steps.destructive_gate,
    steps.suspicion,
    steps.obstacle,
    steps.ask_rule,
    steps.path_rule,
    contain,
    steps.local_allow,
    steps.host_allow,
    steps.judge,
)


def climb(facts: Facts) -> Plan:
    rules = MatchedRules(facts)
    plan = next(plan for step in _STEPS if (plan := step(facts, rules)))
    if plan.effect in ("ask", "hold"):
        plan = _for_the_person(plan, facts)
    matched = [rule for rule, _ in rules.own.all()]
    return replace(
        plan,
        reason=scrub(plan.reason),
        # A contained command's changes are saved when they are applied.
        saves=() if plan.contained else targets_in(facts.findings),
        hints=tuple(rule.hint for rule in matched),
        contexts=tuple(dict.fromkeys(rule.context for rule in matched if rule.context)),
    )


def _for_the_person(plan: Plan, facts: Facts) -> Plan:
    """The person may have answered already. If not, an ask must be sure to reach them."""
    request = facts.request
    if plan.effect == "ask" and facts.awaits_host:
        return replace(plan, needs="host")
    if facts.is_granted and not facts.obstacle:
        reason = f"You granted it once. {plan.reason}"
        return Plan("allow", "person", plan.step, reason, needs=plan.needs)
    can_prompt = request.can_prompt and request.host_effect is not None
    # Under `--auto` the host approves every ask, which would turn a failure into an approval:
    # the judge's, or that of a command in the sandbox.
    follows_failure = plan.by == "fail" or (facts.containment and asks_to_leave(request))
    is_safe_to_ask = facts.person_answers or not follows_failure
    return plan if can_prompt and is_safe_to_ask else replace(plan, effect="hold")
