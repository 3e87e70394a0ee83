"""Rules that keep the read and edit tools off a path, as they bear on commands and searches."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding
from jevtui.features.approvals.places import Place, Places, is_within
from jevtui.features.approvals.rules import is_catch_all, matches, path_spellings
from jevtui.protocol.messages import HostRule
from jevtui.secrets.names import is_secret_path
from jevtui.settings.models import Rule
from jevtui.shell.operations import CHANGES, Kind

_ACTIONS = dict.fromkeys(CHANGES, "edit") | dict.fromkeys((Kind.READ, Kind.SEARCH), "read")


class Trespass(NamedTuple):
    finding: Finding
    rule: Rule | HostRule
    # False if the rule is a catch-all, or the finding only a folder that may hold such a path.
    is_certain: bool


def trespasses(rules: Sequence[Rule | HostRule], facts: Facts) -> Iterator[Trespass]:
    if facts.request.action not in ("shell", "grep") or not any(map(_keeps_off, rules)):
        return
    for finding in facts.findings:
        action, place = _ACTIONS.get(finding.operation.kind), finding.place
        if not (action and place):
            continue
        spellings = _spellings(place, facts.places)
        for rule in reversed([rule for rule in rules if matches(rule.action, action)]):
            if any(matches(rule.resource, spelling) for spelling in spellings):
                if _keeps_off(rule):
                    yield Trespass(finding, rule, not is_catch_all(rule))
                break
            if _keeps_off(rule) and _goes_in(finding) and _may_hold(place, rule, facts.places):
                yield Trespass(finding, rule, is_certain=False)


def read_rules(facts: Facts) -> list[Rule | HostRule]:
    """Those that `is_kept_from_reading` goes by. Empty if none of them keeps anything off."""
    host = (rule for rule in facts.request.host_rules if not rule.stock)
    rules: list[Rule | HostRule] = [*facts.project.approvals.permissions, *host]
    rules = [rule for rule in rules if matches(rule.action, "read")]
    return rules if any(map(_keeps_off, rules)) else []


def is_kept_from_reading(place: Place, facts: Facts) -> bool:
    """Whether a rule of the person's or the host's denies reading the file, or asks first."""
    spellings = _spellings(place, facts.places)

    def applies(rule: Rule | HostRule) -> bool:
        return matches(rule.action, "read") and any(matches(rule.resource, s) for s in spellings)

    own: Sequence[Rule | HostRule] = facts.project.approvals.permissions
    host = [rule for rule in facts.request.host_rules if not rule.stock]
    last_rules = (next(filter(applies, reversed(rules)), None) for rules in (own, host))
    return any(rule and _keeps_off(rule) for rule in last_rules)


def _spellings(place: Place, places: Places) -> list[str]:
    return path_spellings(place.name if place.name[0] != "~" else place.path, places)


def _keeps_off(rule: Rule | HostRule) -> bool:
    if is_catch_all(rule):
        # One for every action has met the command itself, and one that asks hands over to jevtui.
        return rule.effect == "deny" and rule.action != "*"
    return rule.effect in ("ask", "deny")


def _goes_in(finding: Finding) -> bool:
    """Staging a folder neither shows nor changes what is in it."""
    stages = any(each.kind is Kind.GIT for each in finding.part.operations)
    return finding.operation.kind in CHANGES or not stages


def _may_hold(place: Place, rule: Rule | HostRule, places: Places) -> bool:
    # What a search finds in a secret file is redacted.
    if is_secret_path(rule.resource.replace("*", "")):
        return False
    folder = place.path.partition("/**/")[0]
    fixed = re.split(r"[*?]", re.sub(r"^~(?=/)", lambda _: places.machine.home, rule.resource))[0]
    is_folder = place.is_found or os.path.isdir(folder)
    # A rule's path may be from where OpenCode started, or from the top of the working tree.
    bases = {places.workspace, place.checkout.root if place.checkout else places.root}
    starts = (os.path.normpath(os.path.join(base, fixed)) for base in bases)
    return any(
        is_within(start, folder)
        or (is_folder and fixed != rule.resource and folder.startswith(start))
        for start in starts
    )
