"""What every view shares."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from jevtui.client.link import Link
from jevtui.errors import JevtuiError
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import Source
from jevtui.locations import Locations
from jevtui.projects import project_of
from jevtui.ui.keys import Pace

PERIODS = {1: "last 24 hours", 7: "last 7 days", 30: "last 30 days", None: "all time"}


@dataclass
class Context:
    locations: Locations
    directory: Path
    database: Path
    # What Stats and Tuning look at. Live and Sessions have a scope of their own.
    period: Period = field(default_factory=lambda: Period(None, 30))
    pace: Pace = field(default_factory=Pace)
    link: Link | None = None
    # By session that has a card waiting: hold, or else ask.
    waiting: dict[str, str] = field(default_factory=dict)
    # What the banner above every view says.
    problem: str = ""
    # The scores and the bar that Tuning is to open on.
    bar_to_tune: tuple[Source, str] | None = None
    # How often the ledger or the settings have changed.
    changes: int = 0
    # How often OpenCode's storage has.
    stored: int = 0

    @cached_property
    def project(self) -> str:
        """The repository that the dashboard was started in."""
        return project_of(self.directory)

    async def call(self, method: str, params: object = None) -> Any:
        if self.link is None:
            raise JevtuiError("The engine is still starting.")
        return await self.link.call(method, params)
