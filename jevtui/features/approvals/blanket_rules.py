"""Finds a project's own blanket `allow`, which OpenCode lays over jevtui's review rules."""

from contextlib import suppress
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.features.approvals.rules import OUTSIDE_ACTION, is_catch_all, matches
from jevtui.locations import Locations
from jevtui.opencode.config import unreviewed_actions
from jevtui.opencode.project_config import files_with_rules
from jevtui.protocol.messages import ApprovalRequest, HostRule

# For each action, the review rule that brings to the person what jevtui cannot settle.
_REVIEWED_BY = {"shell": "shell", "edit": "edit"} | dict.fromkeys(
    ("read", "grep", "glob", OUTSIDE_ACTION), OUTSIDE_ACTION
)


def project_blankets(request: ApprovalRequest, locations: Locations) -> tuple[HostRule, ...]:
    """OpenCode does not say where a rule is from. So a blanket allow counts as the project's if
    the project has rules at all, and the person's own config would have had this request reviewed.
    """
    if not (action := _REVIEWED_BY.get(request.action)):
        return ()
    rules = [rule for rule in request.host_rules if matches(rule.action, action)]
    wide = [rule for rule in rules if is_catch_all(rule) or _is_blanket(rule, locations)]
    if not wide or wide[-1].effect != "allow":
        return ()
    if not any(files_with_rules(Path(request.workspace), locations)):
        return ()
    with suppress(JevtuiError):
        if action in unreviewed_actions(locations.opencode_config):
            return ()
    return tuple(rule for rule in wide if rule.effect == "allow")


def _is_blanket(rule: HostRule, locations: Locations) -> bool:
    """An allow that names nothing, such as `?*` or `~/**`."""
    pattern = rule.resource.removeprefix(str(locations.home))
    return rule.effect == "allow" and "*" in pattern and not any(map(str.isalnum, pattern))
