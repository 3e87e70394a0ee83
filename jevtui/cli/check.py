"""`jevtui check`."""

import os
import sys
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@click.argument("command", required=False)
@click.option("--batch", is_flag=True, help="Read JSON lines {id, action, resource} instead.")
@click.option("--action", default="shell", show_default=True, help="Or read, edit, webfetch, …")
@click.option("--workspace", default=".", metavar="DIR", help="The project. It need not exist.")
@click.option(
    "--host-effect",
    type=click.Choice(["ask", "allow"]),
    default="ask",
    show_default=True,
    help="What OpenCode's own rules would say.",
)
@click.option("--trusted", is_flag=True, help="As if the project were trusted.")
@click.pass_obj
def check(
    locations: "Locations",
    command: str | None,
    batch: bool,
    action: str,
    workspace: str,
    host_effect: Literal["ask", "allow"],
    trusted: bool,
) -> None:
    """Explain the verdict on a command. Runs nothing and records nothing."""
    if batch == (command is not None):
        raise click.UsageError("Give either one command, in quotes, or --batch.")
    import asyncio

    from jevtui.cli.checking import Checker, action_named

    try:
        action = action_named(action)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--action") from error
    checker = Checker(locations, os.path.abspath(workspace), host_effect, trusted=trusted)
    if command is not None:
        asyncio.run(checker.explain(action, command))
    elif not asyncio.run(checker.batch(sys.stdin.buffer)):
        raise click.exceptions.Exit(1)
