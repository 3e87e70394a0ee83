"""`jevtui config`."""

import os
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import say

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.group()
def config() -> None:
    """Show or change the settings."""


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
@click.argument("key")
@click.argument("value")
@click.option(
    "--project", type=click.Path(exists=True, file_okay=False), help="Set it for this project only."
)
@click.pass_obj
def set_setting(locations: "Locations", key: str, value: str, project: str | None) -> None:
    """Change one setting, as in: jevtui config set approvals.onGate deny"""
    from jevtui.processes import require_person
    from jevtui.settings.editing import set_value

    require_person(os.getpid())
    set_value(locations.config, key, value, project)
    say(f"Set {key} in {locations.abbreviate(locations.config)}.")
