"""`jevtui engine`."""

from typing import TYPE_CHECKING

import click

from jevtui.cli.output import say

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.group()
def engine() -> None:
    """Start, stop or look at the engine. It normally starts by itself."""


@engine.command()
@click.option(
    "--idle",
    type=click.FloatRange(min=0.1),
    default=600.0,
    show_default=True,
    help="Exit after this many seconds with no client.",
)
@click.pass_obj
def run(locations: "Locations", idle: float) -> None:
    """Run the engine in the foreground."""
    from jevtui.engine.lifecycle import run_engine

    if not run_engine(locations, idle):
        say("The engine is running already.")


@engine.command()
@click.pass_obj
def start(locations: "Locations") -> None:
    """Start the engine in the background if need be, and print its socket."""
    from jevtui.client.commands import ensure_engine

    ensure_engine(locations)
    click.echo(locations.socket)


@engine.command()
@click.pass_obj
def stop(locations: "Locations") -> None:
    """Stop the engine. Held requests are denied."""
    import os

    from jevtui.client.commands import stop_engine
    from jevtui.processes import require_person

    require_person(os.getpid())
    say("Stopped." if stop_engine(locations) else "The engine is not running.")


@engine.command()
@click.pass_context
def status(ctx: click.Context) -> None:
    """Say whether the engine runs. Exits with 1 if it does not."""
    from jevtui.client.commands import EngineNotRunning, call

    try:
        state = call(ctx.obj, "engine.status")
    except EngineNotRunning as error:
        say(str(error))
        ctx.exit(1)
    say(f"Running: jevtui {state['version']}, pid {state['pid']}, on {ctx.obj.socket}")
    say(f"Judge: {state['judge'] or 'none'}")
    say(f"Waiting: {state['waiting']}")
    for problem in state["problems"].values():
        say(problem, "red")
