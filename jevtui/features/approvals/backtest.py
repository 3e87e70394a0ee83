"""What the ladder would have made of a request from the past, with no judge."""

from typing import NamedTuple

from jevtui.features.approvals.facts import gather_facts
from jevtui.features.approvals.ladder import Ladder, Ruling, allows
from jevtui.features.approvals.places import Machine
from jevtui.protocol.messages import ApprovalRequest
from jevtui.settings.models import Settings


class Replayed(NamedTuple):
    ruling: Ruling
    slice: str
    runs_if_trusted: bool


async def replay(request: ApprovalRequest, machine: Machine, settings: Settings) -> Replayed:
    project = settings.for_project(request.workspace)
    # What git says today is no evidence of what a deletion would have lost then.
    facts = await gather_facts(request, machine, project.approvals.gates, asks_git=False)
    result = Ladder(facts, project).climb()
    if not isinstance(result, Ruling):
        result = result.without_judge()
    runs_if_trusted = result.effect == "allow" or allows(facts, project.trusting())
    return Replayed(result, facts.slice, runs_if_trusted)
