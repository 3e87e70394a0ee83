"""`jevtui install` and `uninstall`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from jevtui.cli.config import switch_off_option, yes_option
from jevtui.cli.output import say
from jevtui.errors import JevtuiError
from jevtui.text import counted

if TYPE_CHECKING:
    from jevtui.locations import Locations
    from jevtui.opencode.config import ConfigChange

_RESTART = "If OpenCode is running, restart it (version 2: `opencode service restart`)."
_STOPPED = (
    "The engine is stopped, and what it held is denied. An open dashboard, or an OpenCode that "
    "still has the plugin loaded, starts it again."
)
SESSIONS_NAMED = 5


@click.command()
@yes_option
@switch_off_option
@click.option(
    "--review/--no-review",
    default=True,
    help="Whether to add the rules that make OpenCode ask about what jevtui cannot settle.",
)
@click.pass_obj
def install(locations: "Locations", yes: bool, switch_off: bool | None, review: bool) -> None:
    """Add the plugin to OpenCode, and import the options of the plugins that it replaces."""
    from jevtui.cli.first_models import offer_models
    from jevtui.cli.importing import Importer
    from jevtui.opencode.install import plan_install
    from jevtui.processes import require_person

    require_person(os.getpid())
    plan = plan_install(locations, review=review)
    say(plan.destination(locations))
    if plan.note:
        say(plan.note, "yellow")
    if plan.change:
        _show(plan.change, locations)
        if not yes:
            click.confirm("Install?", default=True, abort=True)
    if backup := plan.apply():
        say(f"The config as it was is kept in {locations.abbreviate(backup)}.")
    say(f"Installed. {_RESTART}")
    importer = Importer(locations, yes, switch_off)
    try:
        for scope in importer.scopes():
            importer.run(scope)
    except JevtuiError as error:
        say(f"The import stopped: {error}\nTo go on with it, run `jevtui config import`.", "red")
    try:
        offer_models(locations, may_ask=not yes and sys.stdin.isatty())
    except JevtuiError as error:
        say(f"{error}\nThe plugin is installed all the same.", "yellow")


@click.command()
@click.pass_obj
def uninstall(locations: "Locations") -> None:
    """Remove the plugin and the rules that install added, and stop the engine.

    The settings and the ledger stay.
    """
    from jevtui.client.commands import stop_engine
    from jevtui.opencode import install as installation
    from jevtui.processes import require_person

    require_person(os.getpid())
    if installation.is_installed_in_part(locations):
        if change := installation.uninstall(locations):
            _show(change, locations)
        say(f"Uninstalled. {_RESTART}")
    else:
        say("The plugin is not installed.")
    # After the plugin has gone, or OpenCode would start the engine again at once.
    if stop_engine(locations):
        say(_STOPPED)
    _warn_of_auto(locations)


def _warn_of_auto(locations: "Locations") -> None:
    """Auto goes with the plugin, and jevtui never writes to OpenCode's storage."""
    import asyncio

    from jevtui.opencode.catalog import configured_model
    from jevtui.opencode.models import sessions_on
    from jevtui.protocol.routing import AUTO

    if configured_model(locations) == AUTO.model:
        config = locations.abbreviate(locations.opencode_config)
        say(f"OpenCode's default model is Auto, which is gone. Set `model` in {config}.", "yellow")
    with suppress(JevtuiError):
        if sessions := asyncio.run(sessions_on(AUTO.model, locations.opencode_storage)):
            more = ", …" if len(sessions) > SESSIONS_NAMED else ""
            say(
                f"Auto is gone, and still selected in {counted(len(sessions), 'session')}: "
                f"{', '.join(sessions[:SESSIONS_NAMED])}{more}\n"
                "Before you go on with one, pick a model there with /models.",
                "yellow",
            )


def _show(change: "ConfigChange", locations: "Locations") -> None:
    say(f"{locations.abbreviate(change.path)} changes:")
    for line in change.diff:
        say(f"  {line}", {"+": "green", "-": "red"}.get(line[:1]))
