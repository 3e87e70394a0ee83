"""The whole ladder, for the engine and for `jevtui check` alike."""

from dataclasses import replace
from typing import Literal, NamedTuple

from jevtui.features.approvals import aftermath, escalation
from jevtui.features.approvals.bars import ESCALATING, effects_by_outcome
from jevtui.features.approvals.facts import gather_facts
from jevtui.features.approvals.judge_inquiry import inquiry_for, judgment_of
from jevtui.features.approvals.ladder import Ladder, Ruling, Undecided
from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.rules import matches
from jevtui.judge.faults import JudgeError
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import ApprovalRequest, Judgment, Step
from jevtui.protocol.methods import Caller
from jevtui.secrets.values import scrub
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Project, Settings


class Assessment(NamedTuple):
    ladder: Ladder
    # None if it turns on what the host's own rules say, and the host has yet to say it.
    ruling: Ruling | None

    @property
    def is_liftable(self) -> bool:
        """Whether a new rule, or trust in the project, could change the ruling."""
        judgment = self.ruling and self.ruling.judgment
        is_escalated = judgment and judgment.is_escalation
        return not (is_escalated or aftermath.follows_injection(self.ladder.facts))


class Approver:
    def __init__(self, machine: Machine, settings: LiveSettings, judges: Judges) -> None:
        self._machine, self._settings, self._judges = machine, settings, judges

    async def assess(
        self,
        request: ApprovalRequest,
        caller: Caller | None = None,
        *,
        trusted: bool = False,
        host_answers_asks: bool = False,
    ) -> Assessment:
        settings = self._settings.current()
        project = settings.for_project(request.workspace) if settings else Project()
        if trusted:
            project = project.trusting()
        ladder = Ladder(
            await gather_facts(request, self._machine, project.approvals.gates), project
        )
        result = ladder.climb()
        if not (ruling := self._aftermath(ladder, result)):
            ruling = await self._rule(ladder, result, settings, caller)
            if _is_escalated(ladder, ruling):
                ruling = await self._escalated(ladder, caller)
        if ruling and ruling.effect == "ask":
            if request.host_effect is None and ladder.facts.host_will_prompt:
                return Assessment(ladder, None)
            # No prompt can be raised; or one would be waved through on a judgment that failed.
            can_prompt = request.can_prompt and request.host_effect is not None
            if not can_prompt or (host_answers_asks and ruling.by == "fail"):
                ruling = replace(ruling, effect="hold")
        return Assessment(ladder, ruling and replace(ruling, reason=scrub(ruling.reason)))

    def _aftermath(self, ladder: Ladder, result: Ruling | Undecided) -> Ruling | None:
        if isinstance(result, Ruling) and result.effect == "deny":
            return None
        # Scrubbing and pruning go on with approvals off, so their harm is undone there too.
        if refusal := aftermath.corrupts(ladder.facts):
            return refusal
        held = aftermath.follows_injection(ladder.facts)
        if not (held and ladder.project.approvals.enabled):
            return None
        if isinstance(result, Ruling) and result.by == "gate":
            return replace(result, effect="hold", reason=f"{result.reason} {held.reason}")
        return held

    async def _escalated(self, ladder: Ladder, caller: Caller | None) -> Ruling | None:
        request = ladder.facts.request
        if request.host_effect is None and ladder.facts.host_will_prompt:
            return None
        try:
            judged = await self._judges.ask(escalation.inquiry_for(ladder), request, caller)
        except JudgeError as error:
            failure = Judgment(outcome="fail", fault=error.fault.name.lower(), is_escalation=True)
            reason = f"OpenCode allows it, but `escalate` is on. {error}"
            return Ruling("hold", "fail", Step.JUDGE, reason, (), failure)
        return escalation.ruling_of(ladder, judged)

    async def _rule(
        self,
        ladder: Ladder,
        result: Ruling | Undecided,
        settings: Settings | None,
        caller: Caller | None,
    ) -> Ruling | None:
        host_effect = ladder.facts.request.host_effect
        if settings is None:
            if isinstance(result, Ruling) and result.effect == "deny":
                return result
            reason = f"The config is broken, so nothing runs unasked. {self._settings.problem}"
            return Ruling("hold", "fail", Step.RULES, reason)
        if not ladder.project.approvals.enabled:
            if isinstance(result, Ruling) and result.step is Step.HOST_DENY:
                return result
            if host_effect is None and ladder.facts.host_will_prompt:
                return None
            return Ruling(host_effect or "allow", "host", Step.HOST, "Approvals are switched off.")
        if isinstance(result, Ruling):
            return result
        if host_effect is None and not result.deferred_gate:
            if ladder.facts.host_will_prompt:
                return None
            host_effect = _unevaluated_effect(ladder.facts.request)
        if not result.deferred_gate and (host_effect == "allow" or ladder.host_rule_allows):
            return Ruling("allow", "host", Step.HOST, f"OpenCode's rules allow it. {result.reason}")
        return await self._judged(ladder, result, caller)

    async def _judged(self, ladder: Ladder, open_case: Undecided, caller: Caller | None) -> Ruling:
        options = ladder.project.approvals
        if not self._judges.is_set_up:
            return open_case.without_judge()
        try:
            judged = await self._judges.ask(inquiry_for(ladder), ladder.facts.request, caller)
        except JudgeError as error:
            failure = Judgment(outcome="fail", fault=error.fault.name.lower())
            if gate := open_case.deferred_gate:
                return replace(gate, reason=f"{gate.reason} {error}", judgment=failure)
            reason = f"{open_case.reason} {error}"
            return Ruling(options.on_fail, "fail", Step.JUDGE, reason, open_case.parts, failure)
        judgment, reason = judgment_of(ladder, judged)
        effects = effects_by_outcome(options)
        reason = f"{open_case.reason} {reason}"
        # Only a clear verdict replaces a gate.
        if (gate := open_case.deferred_gate) and judgment.outcome == "unclear":
            return replace(gate, reason=reason, judgment=judgment)
        return Ruling(
            effects[judgment.outcome], judged.by, Step.JUDGE, reason, open_case.parts, judgment
        )


def _is_escalated(ladder: Ladder, ruling: Ruling | None) -> bool:
    """Whether `escalate` covers it: the host may allow it, and no rule of the person's does."""
    options, request = ladder.project.approvals, ladder.facts.request
    if not (options.enabled and options.escalate.enabled and request.action in ESCALATING):
        return False
    is_allowed = ruling is not None and ruling.effect == "allow" and ruling.by in ("local", "host")
    return is_allowed and request.host_effect != "ask"


def _unevaluated_effect(request: ApprovalRequest) -> Literal["allow", "ask"]:
    """What the host's rules would say of a command that the host never evaluates."""
    for rule in reversed(request.host_rules):
        if matches(rule.action, request.action) and matches(rule.resource, request.subject):
            return "allow" if rule.effect == "allow" else "ask"
    return "ask"
