"""What a feature offers the engine, and what it is given in return."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from jevtui.features.activity import Activity
from jevtui.judge.judges import Judges
from jevtui.locations import Locations
from jevtui.protocol.guards import Invocation
from jevtui.protocol.messages import Origin, Verdict
from jevtui.protocol.methods import Caller, Method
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

    def project(self, workspace: str) -> Project:
        """The settings in force there: the defaults, while the config has never been valid."""
        settings = self.settings.current()
        return settings.for_project(workspace) if settings else Project()

    def begin(self, feature: str, origin: Origin, action: str, subject: str) -> Activity:
        return Activity(self.save, feature, origin, action, subject)


class Feature:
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

    def disconnected(self, caller: Caller) -> None:
        """A client has gone, and what waited for it can be let go."""
