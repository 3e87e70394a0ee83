"""`jevtui screen`, `withheld` and `release`."""

import os
import sys
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import json_option, say, say_json

if TYPE_CHECKING:
    from jevtui.features.screen.screening import Screening
    from jevtui.locations import Locations


@click.command()
@click.argument("source", metavar="[FILE|URL]", type=click.Path(readable=False), default="-")
@json_option
@click.pass_context
def screen(ctx: click.Context, source: str, as_json: bool) -> None:
    """Judge a text for junk, injected instructions and credentials.

    Exits with 1 unless all of it passes.
    """
    import asyncio

    found = asyncio.run(_screen(ctx.obj, source))
    if as_json:
        say_json({"verdict": found.outcome, "reason": found.reason, "by": found.by, **found.scores})
    else:
        say(str(found))
    ctx.exit(found.outcome != "pass")


async def _screen(locations: "Locations", source: str) -> "Screening":
    from contextlib import aclosing

    from jevtui.cli.standalone_judge import settings_and_judges
    from jevtui.features.screen import screening, sources

    settings, judges = settings_and_judges(locations)
    if source == "-":
        text = sources.as_text(sys.stdin.buffer.read(sources.MAX_READ_BYTES))
    else:
        text = await sources.read_source(source, os.getcwd())
    async with aclosing(judges):
        threshold = settings.for_project(os.getcwd()).screen.secret_threshold
        return await screening.screen(judges, text, threshold)


@click.command()
@click.argument("verdict_id", metavar="ID")
@click.pass_obj
def withheld(locations: "Locations", verdict_id: str) -> None:
    """Read a page that was withheld from the agent."""
    from jevtui.client.commands import call

    say(call(locations, "screen.withheld", id=verdict_id)["text"])


@click.command()
@click.argument("verdict_id", metavar="ID")
@click.pass_obj
def release(locations: "Locations", verdict_id: str) -> None:
    """Let the agent read a withheld page."""
    from jevtui.client.commands import call

    verdict = call(locations, "screen.release", id=verdict_id)
    say(f"Released for the agent's next fetch: {verdict['subject']}")
