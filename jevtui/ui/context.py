"""What every view shares."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jevtui.client.link import Link
from jevtui.errors import JevtuiError
from jevtui.ledger.reading import Period
from jevtui.locations import Locations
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
    # The sessions that have a request waiting.
    waiting: set[str] = field(default_factory=set)
    # What the banner above every view says.
    problem: str = ""
    # How often the ledger or the settings have changed.
    changes: int = 0

    async def call(self, method: str, params: object = None) -> Any:
        if self.link is None:
            raise JevtuiError("The engine is still starting.")
        return await self.link.call(method, params)
