"""Checks each link from OpenCode to the judge."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from jevtui.client.checks.check import Check, Situation
from jevtui.client.checks.containment import check_containment
from jevtui.client.checks.engine import check_config, check_engine
from jevtui.client.checks.guarding import check_guarding
from jevtui.client.checks.judge import check_judges
from jevtui.client.checks.opencode import check_opencode
from jevtui.client.checks.routing import check_routing
from jevtui.client.commands import call, ensure_engine
from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.protocol.messages import Status
from jevtui.settings.loading import load_settings

# In the order in which they are shown.
CHECKS: tuple[Callable[[Situation], Iterable[Check]], ...] = (
    check_opencode,
    check_guarding,
    check_engine,
    check_config,
    check_containment,
    check_judges,
    check_routing,
)


def check_everything(locations: Locations, directory: Path) -> Iterator[Check]:
    situation = look_around(locations, directory)
    for check in CHECKS:
        yield from check(situation)


def look_around(locations: Locations, directory: Path) -> Situation:
    """Starts the engine if need be."""
    status, engine_fault, settings, config_fault = None, "", None, ""
    try:
        ensure_engine(locations)
        status = Status.model_validate(call(locations, "engine.status"))
    except JevtuiError as error:
        engine_fault = str(error)
    try:
        settings = load_settings(locations.config)
    except JevtuiError as error:
        config_fault = str(error)
    return Situation(locations, directory, status, engine_fault, settings, config_fault)
