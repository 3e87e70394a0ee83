"""Steps 0 to 5 of the approval ladder: all that is decided on this machine, with no I/O."""

from dataclasses import dataclass

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.path_rules import Trespass, trespasses
from jevtui.features.approvals.rules import (
    OUTSIDE_ACTION,
    Matching,
    is_catch_all,
    reaches,
    spells_out,
)
from jevtui.protocol.messages import Decider, Effect, Judgment, Step
from jevtui.secrets.names import has_wildcard
from jevtui.settings.models import Hint, Project, Rule
from jevtui.shell.operations import CHANGES, Kind, Part

_LOCAL_ACTIONS = frozenset({"shell", "read", "grep", "glob", "edit"})


@dataclass(frozen=True)
class Ruling:
    effect: Effect
    by: Decider
    step: Step
    reason: str
    # The parts that brought this about.
    parts: tuple[Part, ...] = ()
    judgment: Judgment | None = None


@dataclass(frozen=True)
class Undecided:
    """Nothing local settles the request: it goes to the judge or the host."""

    reason: str
    parts: tuple[Part, ...]
    # What a gate would have ruled, had the sandbox setting not left it to the judge.
    deferred_gate: Ruling | None = None

    def without_judge(self) -> Ruling:
        return self.deferred_gate or Ruling("ask", "host", Step.HOST, self.reason, self.parts)


class Ladder:
    def __init__(self, facts: Facts, project: Project) -> None:
        self.facts, self.project = facts, project
        self._options = project.approvals
        self._rules = Matching(self._options.permissions, facts)
        host_rules = [rule for rule in facts.request.host_rules if not rule.stock]
        self._host_rules = Matching(host_rules, facts)
        self._trespasses = [
            trespass
            for rules in (self._options.permissions, host_rules)
            for trespass in trespasses(rules, facts)
            if not self._is_named(trespass.finding)
        ]

    @property
    def contexts(self) -> list[str]:
        return list(dict.fromkeys(rule.context for rule, _ in self._rules.all() if rule.context))

    @property
    def hints(self) -> list[Hint]:
        return [rule.hint for rule, _ in self._rules.all()]

    @property
    def host_rule_allows(self) -> bool:
        """Whether the host asks only because jevtui's catch-all rules hide a rule of its own."""
        rules = [self._host_rules.by_part.get(part) for part in self.facts.parts]
        is_named = all(r and r.effect == "allow" and not is_catch_all(r) for r in rules)
        return is_named and not any(
            finding.may_hide_a_gate or (finding.operation.beside and finding.level > Level.FREE)
            for finding in self.facts.findings
        )

    def climb(self) -> Ruling | Undecided:
        if gated := self._at(Level.CATASTROPHE):
            return _gate("deny", Step.CATASTROPHE, gated)
        if ruling := self._rule_that("deny"):
            return ruling
        if gated := self._at(Level.TOO_BIG):
            effect: Effect = "deny" if self._options.on_gate == "deny" else "hold"
            return _gate(effect, Step.DESTRUCTIVE_GATE, gated)
        if gated := self._at(Level.SECRET):
            return _gate(self._options.on_gate, Step.SECRET_GATE, gated)
        gated = self._at(Level.DESTRUCTIVE)
        gate = _gate(self._options.on_gate, Step.DESTRUCTIVE_GATE, gated) if gated else None
        ask = self._rule_that("ask") or self._path_rule()
        if gate and (ask or not self._options.sandbox or self.facts.request.action != "shell"):
            return gate
        if ask:
            return ask
        if gate:
            return Undecided(gate.reason, gate.parts, deferred_gate=gate)
        return self._allow_or_pass_on()

    def _at(self, level: Level) -> list[Finding]:
        return [f for f in self.facts.findings if f.level is level and self._is_gated(f)]

    def _is_gated(self, finding: Finding) -> bool:
        if finding.level is Level.SECRET and not self._options.gates.secrets:
            # With the secret gate off, a change to such a file still meets the destructive one.
            place = finding.place
            is_change = finding.operation.kind in CHANGES
            return bool(is_change and place and place.name.startswith(("~", "/")))
        if finding.level in (Level.SECRET, Level.DESTRUCTIVE):
            return not self._lifting_rules(finding)
        return True

    def _lifting_rules(self, finding: Finding) -> list[Rule]:
        exactly = finding.level is Level.SECRET
        return [
            rule
            for rule in self._rules.for_finding(finding)
            if spells_out(rule, finding, self.facts.places, exactly=exactly)
        ]

    def _rule_that(self, effect: Effect) -> Ruling | None:
        verb = "denies" if effect == "deny" else "asks about"
        for rule, part in self._rules.all():
            if rule.effect == effect:
                reason = f"Your rule `{rule.resource}` {verb} it."
                return Ruling(effect, "rule", Step.RULES, reason, (part,) if part else ())
        for host_rule, part in self._host_rules.all():
            if host_rule.effect != effect:
                continue
            reason = f"The OpenCode rule `{host_rule.action} {host_rule.resource}` {verb} it."
            if effect == "deny":
                # The host would deny it too, unless jevtui's catch-all rules hide this one.
                if part and (self.facts.host_sees(part) or not is_catch_all(host_rule)):
                    return Ruling("deny", "host", Step.HOST_DENY, reason)
                continue
            # A catch-all hands over to jevtui, and "always" at the host's prompt outranks a rule.
            if not is_catch_all(host_rule) and self.facts.request.host_effect != "allow":
                return Ruling("ask", "rule", Step.RULES, reason, (part,) if part else ())
        return None

    def _path_rule(self) -> Ruling | None:
        for trespass in self._trespasses:
            if trespass.is_certain:
                return Ruling(
                    "ask", "rule", Step.RULES, _explain(trespass), (trespass.finding.part,)
                )
        return None

    def _is_named(self, finding: Finding) -> bool:
        """Whether the person has allowed this very command, which outranks a rule for its paths."""
        rule = self._rules.by_part.get(finding.part)
        is_exact = rule and rule.effect == "allow" and not has_wildcard(rule.resource)
        return bool(is_exact) and not finding.operation.beside

    def _allow_or_pass_on(self) -> Ruling | Undecided:
        if trespass := next(iter(self._trespasses), None):
            return Undecided(_explain(trespass), (trespass.finding.part,))
        used = [(rule, part) for rule, part in self._rules.all() if rule.effect == "allow"]
        open_findings = [f for f in self.facts.findings if not self._is_covered(f)]
        blocking = [finding for finding in open_findings if not self._is_local(finding)]
        if blocking:
            worst = max(blocking, key=lambda finding: finding.level)
            reason = _sentence(worst.why)
            if worst.level is Level.NEEDS_TRUST:
                reason = _sentence(f"{worst.why}, and the project is not trusted")
            return Undecided(reason, tuple(finding.part for finding in blocking))
        for rule, part in self._rules.all():
            if rule.effect == "system-one":
                reason = f"Your rule `{rule.resource}` sends it to the judge."
                return Undecided(reason, (part,) if part else ())
        uncovered = [part for part in self.facts.parts if part not in self._rules.by_part]
        work = next((f.why for f in open_findings if f.level is Level.NEEDS_TRUST), None)
        is_shell = self.facts.request.action == "shell"
        if is_shell and uncovered and not work and not self._options.readonly_allow:
            return Undecided("It only reads, but `readonlyAllow` is off.", tuple(uncovered))
        if used:
            return Ruling(
                "allow", "rule", Step.RULES, f"Your rule `{used[0][0].resource}` allows it."
            )
        if work:
            reason = _sentence(f"{work}, in a trusted project")
        elif self.facts.request.action == "edit":
            reason = "It is an ordinary edit in the project."
        else:
            reason = "It only reads, in the project."
        return Ruling("allow", "local", Step.LOCAL_ALLOW, reason)

    def _is_covered(self, finding: Finding) -> bool:
        lifting = self._lifting_rules(finding) if finding.level >= Level.DESTRUCTIVE else []
        if any(rule.effect == "allow" for rule in lifting):
            return True
        for rule in self._rules.for_finding(finding):
            if rule.effect != "allow" or not reaches(rule, finding):
                continue
            if rule.action == OUTSIDE_ACTION:
                if finding.operation.kind not in (Kind.TASK, Kind.GIT):
                    return True
            elif not finding.operation.beside or spells_out(rule, finding, self.facts.places):
                return True
        return False

    def _is_local(self, finding: Finding) -> bool:
        highest = Level.NEEDS_TRUST if self.project.trusted else Level.FREE
        return finding.level <= highest and self.facts.request.action in _LOCAL_ACTIONS


def allows(facts: Facts, project: Project) -> bool:
    result = Ladder(facts, project).climb()
    return isinstance(result, Ruling) and result.effect == "allow"


def _gate(effect: Effect, step: Step, findings: list[Finding]) -> Ruling:
    whys = list(dict.fromkeys(finding.why for finding in findings))
    reason = " ".join(map(_sentence, whys[:3])) + (" And more." if len(whys) > 3 else "")
    return Ruling(effect, "gate", step, reason, tuple(finding.part for finding in findings))


def _explain(trespass: Trespass) -> str:
    rule = f"{trespass.rule.action} {trespass.rule.resource}"
    verb = "guards" if trespass.is_certain else "may guard"
    return _sentence(f"{trespass.finding.why}, which the rule `{rule}` {verb}")


def _sentence(why: str) -> str:
    return f"{why}." if why.startswith(("`", "jevtui")) else f"It {why}."
