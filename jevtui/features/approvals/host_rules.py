"""Works out what OpenCode's own rules say of a call, where OpenCode does not tell its plugin."""

from collections.abc import Iterable
from typing import Literal

from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.rules import OUTSIDE_ACTION, is_catch_all, matches
from jevtui.protocol.messages import ApprovalRequest, HostRule


def unevaluated_effect(request: ApprovalRequest) -> Literal["allow", "ask"]:
    """What the rules would say of a command that the host never evaluates."""
    return "ask" if _asks(request, request.action, [request.subject]) else "allow"


def expected_effect(request: ApprovalRequest, commands: list[str]) -> Literal["allow", "ask"]:
    """What the rules will say of the simple commands in a command line."""
    return "ask" if _asks(request, request.action, commands or [request.subject]) else "allow"


def with_host_effect(request: ApprovalRequest) -> ApprovalRequest:
    """The request as it would be if the host had said what it makes of `host_patterns`."""
    asks = any(_asks(request, *each) for each in (request.host_patterns or {}).items())
    update = {"host_effect": "ask" if asks else "allow", "can_prompt": asks and request.can_prompt}
    return request.model_copy(update=update)


def is_answered(request: ApprovalRequest, plan: Plan, action: str, patterns: list[str]) -> bool:
    """Whether the plan answers a prompt that OpenCode 1 raises for its call."""
    rules = (_last_match(request, action, pattern) for pattern in patterns)
    if plan.by == "person":
        return True
    if any(rule and _asks_by_name(rule) for rule in rules):
        return False
    if plan.effect == "ask":
        # The person is asked once, by the prompt that shows what the call does.
        own_patterns = (request.host_patterns or {}).get(request.action, [])
        return action == OUTSIDE_ACTION and _asks(request, request.action, own_patterns)
    # An allow that rests on OpenCode's own is no answer to OpenCode's prompt.
    return not (request.host_effect == "allow" and plan.by == "host")


def answered_prompts(request: ApprovalRequest, plan: Plan) -> tuple[str, ...]:
    """The actions whose prompts the plan answers, whatever patterns they turn out to have."""
    named = [rule.action for rule in request.host_rules if _asks_by_name(rule)]
    return tuple(
        action
        for action in request.host_patterns or ()
        if not any(matches(each, action) for each in named)
        and is_answered(request, plan, action, [])
    )


def _asks_by_name(rule: HostRule) -> bool:
    return rule.effect == "ask" and not rule.stock and not is_catch_all(rule)


def _asks(request: ApprovalRequest, action: str, patterns: Iterable[str]) -> bool:
    """A pattern that is denied counts too, since its call does not run either."""
    rules = (_last_match(request, action, pattern) for pattern in patterns)
    return any(not rule or rule.effect != "allow" for rule in rules)


def _last_match(request: ApprovalRequest, action: str, pattern: str) -> HostRule | None:
    # OpenCode reads a backslash as a slash, on every system.
    text = pattern.replace("\\", "/")
    for rule in reversed(request.host_rules):
        if matches(rule.action, action) and matches(rule.resource.replace("\\", "/"), text):
            return rule
    return None
