"""What a feature offers the engine, and what it is given in return."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from jevtui.features.activity import Activity
from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.planner import Planner
from jevtui.features.call import Call, Outcome
from jevtui.features.inbox import Inbox
from jevtui.features.sessions import Sessions
from jevtui.judge.judges import Judges
from jevtui.locations import Locations
from jevtui.protocol.guards import Happening, Invocation
from jevtui.protocol.messages import Origin, Verdict
from jevtui.protocol.methods import Caller, Method
from jevtui.saving.model import Limits
from jevtui.saving.store import Store
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Project


class Tool(NamedTuple):
    """One of the agent's tools. It reads the text returned, or a `JevtuiError`'s message."""

    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Caller, Invocation, Any], Awaitable[str]]


class Command(NamedTuple):
    """A slash command. What it returns is posted to the session, with no model turn."""

    name: str
    description: str
    run: Callable[[Caller, Origin, str], Awaitable[str]]


@dataclass(frozen=True)
class Services:
    locations: Locations
    settings: LiveSettings
    judges: Judges
    # To the ledger and the dashboards.
    save: Callable[[Verdict], None]
    # A notification to the dashboards.
    publish: Callable[[str, object], None]

    @cached_property
    def planner(self) -> Planner:
        machine = Machine(self.locations, os.getpid())
        return Planner(machine, self.settings, self.judges, self.store)

    @cached_property
    def store(self) -> Store:
        def limits() -> Limits:
            # With no valid config, the person's limits are not known, and nothing is given up.
            if not (settings := self.settings.last_good):
                return Limits(store_bytes=2**62, days=36_500)
            saving = settings.saving
            sizes = (saving.max_call_megabytes, saving.max_megabytes)
            return Limits(int(sizes[0] * 2**20), int(sizes[1] * 2**20), saving.keep_days)

        return Store(self.locations.saved, limits)

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions(self.locations.state / "sessions")

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.publish)

    def project(self, workspace: str) -> Project:
        """The settings in force there: the defaults, while the config has never been valid."""
        settings = self.settings.current()
        return settings.for_project(workspace) if settings else Project()

    def begin(self, feature: str, origin: Origin, action: str, subject: str) -> Activity:
        return Activity(self.save, feature, origin, action, subject)


class Feature:
    """Every feature hears every stage and event, and overrides those that concern it."""

    def __init__(self, services: Services) -> None:
        self.services = services

    @property
    def methods(self) -> Mapping[str, Method]:
        return {}

    def tools(self, project: Project) -> Sequence[Tool]:
        """Those that are switched on for this project."""
        return ()

    def commands(self, project: Project) -> Sequence[Command]:
        return ()

    async def before(self, call: Call) -> None:
        """The call is about to run, whoever allowed it. Raise `JevtuiError` to have it held.

        For an ask this runs when the host's prompt is raised, and again at each later chance
        before the call starts. The last time counts, and the call may still be denied.
        """

    async def after(self, outcome: Outcome) -> None:
        """A call has ended, and the model is about to read its result."""

    async def refused(self, call: Call) -> None:
        """The call was made ready, and then rejected at the host's prompt."""

    async def answered_late(self, session: str, call: str, *, is_approved: bool) -> None:
        """An earlier engine made the call ready, and the host's prompt has now been answered.

        It may raise as `before` does.
        """

    async def runs_unready(self, session: str, call: str) -> None:
        """Getting the call ready has failed, and nothing can stop it. Raises if that stands."""

    def turn_ended(self, session: str) -> None:
        """In any way. The calls that were interrupted will have no result."""

    async def happened(self, caller: Caller, happening: Happening) -> None:
        """The person sent a prompt, a turn failed, or the agent edited files."""

    async def idle(self, caller: Caller, origin: Origin) -> None:
        """A turn has ended well, in a session that the person types in."""

    def disconnected(self, caller: Caller) -> None:
        """A client has gone, and what waited for it can be let go."""
