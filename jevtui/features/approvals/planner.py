"""Turns a request into a plan: it gathers the facts, and fetches those that the ladder asks for."""

from dataclasses import replace

from jevtui.features.approvals import escalation, judge_inquiry
from jevtui.features.approvals.blanket_rules import project_blankets
from jevtui.features.approvals.containment import containment_of
from jevtui.features.approvals.facts import Facts, gather_facts
from jevtui.features.approvals.host_rules import with_host_effect
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.plan import Plan
from jevtui.judge.faults import JudgeError
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import ApprovalRequest, Judgment
from jevtui.protocol.methods import Caller
from jevtui.sandbox.sandbox import Sandbox
from jevtui.saving.store import Store
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Project


class Planner:
    def __init__(
        self, machine: Machine, settings: LiveSettings, judges: Judges, store: Store | None = None
    ) -> None:
        self.machine, self._settings, self._judges = machine, settings, judges
        self.sandbox = Sandbox.of(machine.locations)
        # It knows which files a session has made.
        self._store = store

    async def gather(self, request: ApprovalRequest) -> Facts:
        """What the disk and the settings say now."""
        if settings := self._settings.current():
            project = settings.for_project(request.workspace)
            facts = await gather_facts(request, self.machine, project, self._store)
            facts = await with_containment(facts, self.sandbox)
            if not project.trusted and (found := project_blankets(request, self.machine.locations)):
                return replace(facts, project_blankets=found)
            return facts
        facts = await gather_facts(request, self.machine, Project())
        return replace(facts, config_problem=self._settings.problem)

    async def plan(
        self, facts: Facts, caller: Caller | None = None, *, may_judge: bool = True
    ) -> tuple[Facts, Plan]:
        """The plan, and the facts with whatever was fetched for it."""
        request = facts.request
        can_predict = request.host_patterns is not None and request.host_effect is None
        # How the host splits a command is only a guess, which is not made unless it must be.
        if can_predict and request.action != "shell":
            facts, can_predict = replace(facts, request=with_host_effect(request)), False
        plan = climb(facts)
        if plan.needs == "host" and can_predict:
            facts = replace(facts, request=with_host_effect(request))
            plan = climb(facts)
        has_judge = plan.needs == "approval" and self._judges.is_set_up
        if may_judge and (has_judge or plan.needs == "escalation"):
            facts = replace(facts, judgment=await self._judgment(facts, plan, caller))
            plan = climb(facts)
        return facts, plan

    async def _judgment(self, facts: Facts, plan: Plan, caller: Caller | None) -> Judgment:
        is_escalation = plan.needs == "escalation"
        questions = escalation if is_escalation else judge_inquiry
        inquiry = questions.inquiry_for(facts, plan.contexts)
        try:
            reply = await self._judges.ask(inquiry, facts.request, caller)
        except JudgeError as error:
            fault = error.fault.name.lower()
            return Judgment(
                outcome="fail", is_escalation=is_escalation, fault=fault, reason=str(error)
            )
        judgment: Judgment = questions.judgment_of(facts, reply)
        return judgment


async def with_containment(facts: Facts, sandbox: Sandbox) -> Facts:
    found = await containment_of(
        facts.request, facts.directory, facts.findings, facts.places, facts.project, sandbox
    )
    return replace(facts, containment=found) if found else facts
