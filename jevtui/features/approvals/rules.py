"""Matches the person's rules, and the host's, against the parts of a request."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, TypeVar

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.places import Places, Zone, is_within, runs_later
from jevtui.protocol.messages import HostRule
from jevtui.secrets.names import has_wildcard
from jevtui.settings.models import ProjectRule, Rule
from jevtui.shell.operations import CHANGES, Kind, Part
from jevtui.shell.table import is_routine

AnyRule = TypeVar("AnyRule", Rule, HostRule)
OUTSIDE_ACTION = "external_directory"


def matches(pattern: str, text: str) -> bool:
    """OpenCode's glob: `*` is anything, `?` one character, and `x *` also matches a bare `x`."""
    return bool(_compile(pattern).fullmatch(text))


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> re.Pattern[str]:
    def translate(glob: str) -> str:
        first, *rest = (re.escape(piece).replace(r"\?", ".") for piece in glob.split("*"))
        # Atomic groups keep the time linear, however many stars there are.
        middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
        return f"{first}{middle}.*{rest[-1]}" if rest else first

    spellings = [pattern, pattern[:-2]] if pattern.endswith(" *") else [pattern]
    return re.compile("|".join(map(translate, spellings)), re.DOTALL)


def is_catch_all(rule: Rule | HostRule) -> bool:
    return not rule.resource.strip("*")


class Matching(Generic[AnyRule]):
    """Which rule of a list applies to each part of a request: the last one that matches."""

    def __init__(self, rules: Sequence[AnyRule], facts: Facts) -> None:
        self._rules: Sequence[AnyRule] = rules
        self._facts = facts
        self.by_part: dict[Part, AnyRule] = {}
        # Paths outside the workspace also meet the rules for outside directories.
        self.by_path: dict[str, AnyRule] = {}
        own = [rule for rule in rules if matches(rule.action, facts.request.action)]
        if own:
            self._match_parts(own)
        if outside := [rule for rule in rules if rule.action == OUTSIDE_ACTION]:
            self._match_paths(outside)

    def all(self) -> list[tuple[AnyRule, Part | None]]:
        return [(rule, part) for part, rule in self.by_part.items()] + [
            (rule, None) for rule in self.by_path.values()
        ]

    def for_finding(self, finding: Finding) -> list[AnyRule]:
        by_path = finding.place and self.by_path.get(finding.place.path)
        return [rule for rule in (self.by_part.get(finding.part), by_path) if rule]

    def _match_parts(self, rules: list[AnyRule]) -> None:
        for part in self._facts.parts:
            applying = [rule for rule in rules if self._applies_where(rule, part)]
            rule = _last(applying, *self._spellings(part))
            outer = part.parent and self.by_part.get(part.parent)
            # Between a wrapper or task and what it runs, a rule that names one beats a catch-all.
            if outer and not self._applies_where(outer, part):
                outer = None
            if outer and (rule is None or (is_catch_all(rule) and not is_catch_all(outer))):
                rule = outer
            if rule:
                self.by_part[part] = rule
        for part in self._facts.parts[::-1]:
            rule, outer = self.by_part.get(part), part.parent and self.by_part.get(part.parent)
            if (
                rule
                and outer
                and part.parent
                and is_catch_all(outer)
                and not part.parent.operations
            ):
                self.by_part[part.parent] = rule

    def _applies_where(self, rule: AnyRule, part: Part) -> bool:
        """A project's rule allows nothing that lands in another project."""
        if not isinstance(rule, ProjectRule) or rule.effect != "allow":
            return True
        places = self._facts.places
        return all(places.is_under(rule.folder, folder) for folder in part.directories)

    def _spellings(self, part: Part) -> tuple[list[str], list[str]]:
        """How a part may be spelled for any rule, and for a rule that stops it."""
        request = self._facts.request
        if request.action != "shell":
            # The host's rules for a search are about its pattern.
            pattern = [request.detail] if request.action in ("grep", "glob") else []
            return path_spellings(part.text, self._facts.places), pattern
        exact: list[str] = [part.text, part.prefix + part.text]
        if push := self._facts.pushes.get(part):
            exact.append(push)
        if not part.argv:
            return exact, []
        # `/usr/bin/git -C x push` is a `git push` to a rule that asks or denies.
        return [*exact, " ".join(part.argv)], [" ".join([*part.name, *part.arguments])]

    def _match_paths(self, rules: list[AnyRule]) -> None:
        for finding in self._facts.findings:
            place = finding.place
            if place and place.zone in (Zone.OUTSIDE, Zone.SCRATCH):
                spellings = [place.path, place.name, f"{place.path}/", f"{place.name}/"]
                if rule := _last(rules, spellings, []):
                    self.by_path[place.path] = rule


def _last(rules: list[AnyRule], exact: list[str], loose: list[str]) -> AnyRule | None:
    for rule in reversed(rules):
        spellings = exact + loose if rule.effect in ("ask", "deny") else exact
        if any(matches(rule.resource, spelling) for spelling in spellings):
            return rule
    return None


def path_spellings(resource: str, places: Places) -> list[str]:
    if "://" in resource:
        return [resource]
    absolute = os.path.normpath(os.path.join(places.workspace, resource))
    spellings = [resource, absolute]
    if is_within(absolute, home := places.machine.home):
        spellings.append(f"~{absolute[len(home) :]}")
    if checkout := places.checkout_holding(absolute):
        spellings += [absolute[len(checkout.root) + 1 :], checkout.in_main_tree(absolute)]
    return spellings


def spells_out(rule: Rule, finding: Finding, places: Places, *, exactly: bool = False) -> bool:
    """Whether a rule names the very thing that is gated: `git push --force *`, not `git *`."""
    tokens = [token.strip("'\"") for token in rule.resource.split()]
    if finding.place is None:
        named = {*map(str.lower, tokens), *re.split(r"[^\w.+:-]+", rule.resource.lower())}
        named |= {token.rstrip("*") for token in named}
        needed = [piece for word in finding.operation.words for piece in word.lower().split("=")]
        return bool(needed) and named.issuperset(needed)
    if finding.operation.kind in CHANGES and not _may_name_change(rule, finding, exactly=exactly):
        return False
    plants = finding.place.runs_later and finding.operation.kind in (Kind.EDIT, Kind.WRITE)
    for token in {*tokens, rule.resource}:
        if (exactly and has_wildcard(token)) or (plants and not runs_later(token)):
            continue
        if token.startswith(("~/", "$HOME/")):
            token = f"{places.machine.home}/{token.partition('/')[2]}"
        # The folder before the first wildcard must be a particular one.
        fixed = re.split(r"[*?]", token)[0]
        if has_wildcard(token) and os.path.normpath(os.path.join(places.workspace, fixed)) in (
            "/",
            places.machine.home,
            places.workspace,
            places.root,
        ):
            continue
        pattern = os.path.realpath(os.path.join(places.workspace, token))
        if finding.place.zone is not Zone.UNKNOWN and matches(pattern, finding.place.path):
            return True
    return False


def _may_name_change(rule: Rule, finding: Finding, *, exactly: bool) -> bool:
    """A rule that names a path for one use does not name it for a graver one."""
    if rule.action == OUTSIDE_ACTION:
        is_sweep = bool(finding.place and finding.place.is_found)
        return finding.operation.kind in (Kind.EDIT, Kind.WRITE) and not is_sweep
    return not finding.operation.beside and not (exactly and has_wildcard(rule.resource))


def reaches(rule: Rule | HostRule, finding: Finding) -> bool:
    """Whether an allow rule's wildcard stretches to a finding in the part that it matches."""
    if finding.level <= Level.NEEDS_TRUST or not has_wildcard(rule.resource):
        return True
    if finding.may_hide_a_gate:
        return False
    *name, last = rule.resource.split(" ")
    if isinstance(rule, Rule) and last == "*" and is_routine(tuple(name)):
        # `pytest *`, as "always" writes it, trusts that tool with its usual work in the project.
        # A test or build runs the project's code anyway, so one more option adds little.
        return finding.operation.kind is Kind.UNLISTED and name[0] not in ("git", "gh")
    return True
