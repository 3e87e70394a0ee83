"""`jevtui config`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jevtui.cli.completion import setting_names
from jevtui.cli.output import say

if TYPE_CHECKING:
    from jevtui.locations import Locations

yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
switch_off_option = click.option(
    "--switch-off/--keep-old",
    default=None,
    help="Whether to take a replaced plugin out of OpenCode's config. With --yes, it is kept.",
)


@click.group()
def config() -> None:
    """Show, change or import the settings."""


@config.command()
@click.pass_obj
def show(locations: "Locations") -> None:
    """Print every setting as TOML, defaults included."""
    import tomlkit

    from jevtui.secrets.values import scrub
    from jevtui.settings.loading import load_settings

    settings = load_settings(locations.config)
    values = settings.model_dump(by_alias=True, exclude_none=True)
    # A rule and a project's table hold only what was written; defaults there would be noise.
    written = settings.model_dump(by_alias=True, exclude_unset=True)
    values["approvals"]["permissions"] = written.get("approvals", {}).get("permissions", [])
    values["projects"] = written.get("projects", {})
    state = "" if locations.config.exists() else " (not there yet: these are the defaults)"
    say(f"# {locations.config}{state}\n{scrub(tomlkit.dumps(values)).rstrip()}")


@config.command(name="set", context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=setting_names)
@click.argument("value")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Set it for this project only.",
)
@click.pass_obj
def set_setting(locations: "Locations", key: str, value: str, project: str | None) -> None:
    """Change one setting, as in: jevtui config set approvals.onGate deny"""
    from jevtui.client.config import edit_config
    from jevtui.protocol.config import SetValues

    edit_config(locations, SetValues(values={key: value}, project=project))
    say(f"Set {key} in {locations.abbreviate(locations.config)}.")


@config.command(name="import")
@yes_option
@switch_off_option
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Also import this project's OpenCode config, for this project only.",
)
@click.pass_obj
def import_options(
    locations: "Locations", yes: bool, switch_off: bool | None, project: Path | None
) -> None:
    """Take over the options of the plugins that jevtui replaces, after showing the result."""
    from jevtui.cli.importing import Importer
    from jevtui.processes import require_person

    require_person(os.getpid())
    importer = Importer(locations, yes, switch_off, project)
    if not (scopes := importer.scopes()):
        say("None of the plugins that jevtui replaces is in OpenCode's config.")
    for scope in scopes:
        importer.run(scope)
    if any(scope.problems for scope in scopes):
        raise click.exceptions.Exit(1)
