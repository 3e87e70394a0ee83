"""What the ladder would have made of a request from the past, with no judge."""

from typing import NamedTuple

from jevtui.features.approvals.facts import gather_facts
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.planner import with_containment
from jevtui.protocol.messages import ApprovalRequest
from jevtui.sandbox.sandbox import Sandbox
from jevtui.settings.models import Settings


class Replayed(NamedTuple):
    plan: Plan
    slice: str
    runs_if_trusted: bool


async def replay(
    request: ApprovalRequest, machine: Machine, settings: Settings, sandbox: Sandbox
) -> Replayed:
    project = settings.for_project(request.workspace)
    asked = request.model_copy(update={"host_effect": "ask", "can_contain": True})
    # What git says today is no evidence of what a deletion would have lost then.
    facts = await gather_facts(asked, machine, project, asks_git=False)
    facts = await with_containment(facts, sandbox)
    plan = climb(facts)
    return Replayed(plan, facts.slice, plan.runs_unasked or climb(facts.trusting()).runs_unasked)
