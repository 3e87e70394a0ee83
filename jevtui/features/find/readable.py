"""A search reads only what the agent could read unasked."""

from collections.abc import Awaitable, Callable

from jevtui.features.approvals.facts import gather_facts
from jevtui.features.approvals.ladder import climb
from jevtui.features.approvals.places import Machine
from jevtui.locations import Locations
from jevtui.protocol.messages import ApprovalRequest, HostRule
from jevtui.settings.models import Project

MayRead = Callable[[str], Awaitable[bool]]


def by_the_rules(
    locations: Locations, project: Project, workspace: str, host_rules: tuple[HostRule, ...] = ()
) -> MayRead:
    machine = Machine(locations)
    # With approvals off the host would decide each read, and it sees none of these.
    approvals = project.approvals.model_copy(update={"enabled": True})
    project = project.model_copy(update={"approvals": approvals})

    async def may_read(path: str) -> bool:
        request = ApprovalRequest(
            workspace=workspace,
            action="read",
            resources=[path],
            host_effect="ask",
            host_rules=host_rules,
        )
        return climb(await gather_facts(request, machine, project)).runs_unasked

    return may_read
