"""A search reads only what the agent could read unasked."""

from collections.abc import Awaitable, Callable

from jevtui.features.approvals.facts import gather_facts
from jevtui.features.approvals.ladder import allows
from jevtui.features.approvals.places import Machine
from jevtui.locations import Locations
from jevtui.protocol.messages import ApprovalRequest, HostRule
from jevtui.settings.models import Project

MayRead = Callable[[str], Awaitable[bool]]


def by_the_rules(
    locations: Locations, project: Project, workspace: str, host_rules: tuple[HostRule, ...] = ()
) -> MayRead:
    machine = Machine(locations)

    async def may_read(path: str) -> bool:
        request = ApprovalRequest(
            workspace=workspace, action="read", resources=[path], host_rules=host_rules
        )
        return allows(await gather_facts(request, machine, project.approvals.gates), project)

    return may_read
