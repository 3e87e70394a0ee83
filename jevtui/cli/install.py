"""`jevtui install` and `uninstall`."""

import os
from typing import TYPE_CHECKING

import click

from jevtui.cli.config import switch_off_option, yes_option
from jevtui.cli.output import say
from jevtui.errors import JevtuiError

if TYPE_CHECKING:
    from jevtui.locations import Locations
    from jevtui.opencode.config import ConfigChange

_RESTART = "If OpenCode is running, restart it (version 2: `opencode service restart`)."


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
    from jevtui.cli.importing import Importer
    from jevtui.opencode.install import plan_install
    from jevtui.processes import require_person

    require_person(os.getpid())
    plan = plan_install(locations, review=review)
    say(f"The plugin goes in {locations.abbreviate(plan.folder)}.")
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


@click.command()
@click.pass_obj
def uninstall(locations: "Locations") -> None:
    """Remove the plugin and the rules that install added. Settings and ledger stay."""
    from jevtui.opencode import install as installation
    from jevtui.processes import require_person

    require_person(os.getpid())
    if not installation.is_installed_in_part(locations):
        say("The plugin is not installed.")
        return
    if change := installation.uninstall(locations):
        _show(change, locations)
    say(f"Uninstalled. {_RESTART}")


def _show(change: "ConfigChange", locations: "Locations") -> None:
    say(f"{locations.abbreviate(change.path)} changes:")
    for line in change.diff:
        say(f"  {line}", {"+": "green", "-": "red"}.get(line[:1]))
