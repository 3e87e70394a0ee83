"""What a feature offers the engine, and what it is given in return."""

import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, JsonValue

from jevtui.judge.judges import Judges
from jevtui.locations import Locations
from jevtui.protocol.guards import Invocation
from jevtui.protocol.messages import Decider, Origin, Verdict
from jevtui.protocol.methods import Caller, Method
from jevtui.secrets.values import scrub, scrub_json
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Project
from jevtui.text import elide

MAX_STORED_CHARACTERS = 4000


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
    publish: Callable[[str, object], None] = lambda method, params: None

    def project(self, workspace: str) -> Project:
        """The settings in force there: the defaults, while the config has never been valid."""
        settings = self.settings.current()
        return settings.for_project(workspace) if settings else Project()

    def record(
        self,
        feature: str,
        origin: Origin,
        *,
        action: str,
        subject: str,
        outcome: str,
        reason: str,
        by: Decider,
        started: float,
        facts: Mapping[str, JsonValue] | None = None,
        stopped: bool = False,
    ) -> Verdict:
        """Save what a feature did, scrubbed. `started` is from `time.perf_counter`."""
        verdict = Verdict(
            id=os.urandom(4).hex(),
            time=time.time_ns() // 1_000_000,
            feature=feature,
            project=os.path.realpath(origin.workspace),
            session=origin.session,
            call=origin.call,
            action=action,
            subject=elide(scrub(subject), MAX_STORED_CHARACTERS),
            slice=action,
            effect="deny" if stopped else "allow",
            by=by,
            reason=elide(scrub(reason), MAX_STORED_CHARACTERS),
            ms=round((time.perf_counter() - started) * 1000, 3),
            outcome=outcome,
            facts={name: scrub_json(fact) for name, fact in (facts or {}).items()},
        )
        self.save(verdict)
        return verdict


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
