"""Printing for people and for programs."""

import json
from pathlib import Path

import click

from jevtui.text import visible

json_option = click.option("--json", "as_json", is_flag=True, help="Write one JSON object a line.")
database_option = click.option(
    "--db",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="OpenCode's database, if it is not in its usual place.",
)
_COLOURS = {"allow": "green", "ask": "yellow", "hold": "magenta", "deny": "red"}


def say(text: str, colour: str | None = None) -> None:
    """Print text that may come from an agent."""
    click.secho(visible(text), fg=colour)


def say_with_effect(before: str, effect: str, after: str) -> None:
    label = click.style(f"{effect:<5}", fg=_COLOURS.get(effect), bold=True)
    click.echo(f"{visible(before)}{label} {visible(after)}")


def say_json(value: object) -> None:
    click.echo(json.dumps(value))
