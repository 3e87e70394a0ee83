"""What a check is given, and what it reports."""

import shlex
from pathlib import Path
from typing import Literal, NamedTuple

from jevtui.locations import Locations
from jevtui.protocol.config import SetValues
from jevtui.protocol.messages import Status
from jevtui.settings.models import Settings

RESTART_ENGINE = "Run `jevtui engine stop`, then `jevtui doctor` in this shell."


class Situation(NamedTuple):
    locations: Locations
    # Where doctor or the dashboard was started.
    directory: Path
    # Each is None if it could not be had, and the fault beside it then says why.
    status: Status | None
    engine_fault: str
    settings: Settings | None
    config_fault: str


class Offer(NamedTuple):
    """A change to the config. Setup makes it on request, and doctor prints its commands."""

    label: str
    # Why it is offered, with no full stop.
    ground: str
    # What the person agrees to: what is sent where, and what it costs.
    terms: str
    edit: SetValues

    @property
    def command(self) -> str:
        words = (["jevtui", "config", "set", *setting] for setting in self.edit.values.items())
        return " && ".join(map(shlex.join, words))


class Check(NamedTuple):
    # At most eight characters.
    link: str
    state: Literal["ok", "note", "fault"]
    text: str
    mend: str = ""
    offers: tuple[Offer, ...] = ()
