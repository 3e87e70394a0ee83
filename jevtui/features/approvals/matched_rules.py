"""What the person's rules, and the host's, say about the parts of one request."""

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.path_rules import trespasses
from jevtui.features.approvals.rules import (
    OUTSIDE_ACTION,
    Matching,
    is_catch_all,
    reaches,
    spells_out,
)
from jevtui.secrets.names import has_wildcard
from jevtui.settings.models import Rule
from jevtui.shell.operations import CHANGES, Kind


class MatchedRules:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        configured = facts.project.approvals.permissions
        own_rules = [*configured, *facts.session_rules]
        host_rules = [
            rule
            for rule in facts.request.host_rules
            if not rule.stock and rule not in facts.ignored_rules
        ]
        self.own: Matching[Rule] = Matching(own_rules, facts)
        # No rule of a session overrides a deny in the config.
        self.configured = Matching(configured, facts) if facts.session_rules else self.own
        self.host = Matching(host_rules, facts)
        self.trespasses = [
            trespass
            for rules in (own_rules, host_rules)
            for trespass in trespasses(rules, facts)
            if not self._is_named(trespass.finding)
        ]

    @property
    def host_rule_allows(self) -> bool:
        """Whether the host asks only because jevtui's catch-all rules hide a rule of its own."""
        rules = [self.host.by_part.get(part) for part in self._facts.parts]
        is_named = all(r and r.effect == "allow" and not is_catch_all(r) for r in rules)
        return is_named and not any(
            finding.may_hide_a_gate or (finding.operation.beside and finding.level > Level.FREE)
            for finding in self._facts.findings
        )

    def gated(self, level: Level) -> list[Finding]:
        """The findings of that level whose gate no rule lifts."""
        return [f for f in self._facts.findings if f.level is level and self._is_gated(f)]

    def covers(self, finding: Finding) -> bool:
        """Whether one of the person's rules allows it."""
        lifting = self._lifting(finding) if finding.level >= Level.DESTRUCTIVE else []
        if any(rule.effect == "allow" for rule in lifting):
            return True
        for rule in self.own.for_finding(finding):
            if rule.effect != "allow" or not reaches(rule, finding):
                continue
            if rule.action == OUTSIDE_ACTION:
                if finding.operation.kind not in (Kind.TASK, Kind.GIT):
                    return True
            elif not finding.operation.beside or spells_out(rule, finding, self._facts.places):
                return True
        return False

    def _is_gated(self, finding: Finding) -> bool:
        if finding.level is Level.SECRET and not self._facts.project.approvals.gates.secrets:
            # With the secret gate off, a change to such a file still meets the destructive one.
            place = finding.place
            is_change = finding.operation.kind in CHANGES
            return bool(is_change and place and place.name.startswith(("~", "/")))
        if finding.level in (Level.SECRET, Level.DESTRUCTIVE):
            return not self._lifting(finding)
        return True

    def _lifting(self, finding: Finding) -> list[Rule]:
        exactly = finding.level is Level.SECRET
        return [
            rule
            for rule in self.own.for_finding(finding)
            if spells_out(rule, finding, self._facts.places, exactly=exactly)
        ]

    def _is_named(self, finding: Finding) -> bool:
        """Whether the person has allowed this very command, which outranks a rule for its paths."""
        rule = self.own.by_part.get(finding.part)
        is_exact = rule and rule.effect == "allow" and not has_wildcard(rule.resource)
        return bool(is_exact) and not finding.operation.beside
