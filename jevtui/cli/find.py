"""`jevtui find`."""

import os
from typing import TYPE_CHECKING

import click

from jevtui.errors import JevtuiError

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@click.argument("query")
@click.argument(
    "directory", metavar="[DIR]", type=click.Path(exists=True, file_okay=False), default="."
)
@click.pass_obj
def find(locations: "Locations", query: str, directory: str) -> None:
    """Search a project by meaning, or by words alone if there is no judge."""
    import asyncio

    click.echo(asyncio.run(_report(locations, query, directory)))


async def _report(locations: "Locations", query: str, directory: str) -> str:
    from contextlib import aclosing

    from jevtui.features.find.cascade import search
    from jevtui.features.find.readable import by_the_rules
    from jevtui.features.find.report import report
    from jevtui.judge.cache import ReplyCache
    from jevtui.judge.judges import Judges
    from jevtui.settings.loading import LiveSettings

    settings = LiveSettings(locations.config)
    if not (current := settings.current()):
        raise JevtuiError(settings.problem)
    workspace = os.path.realpath(directory)
    may_read = by_the_rules(locations, current.for_project(workspace), workspace)
    async with aclosing(Judges(locations, settings, ReplyCache())) as judges:
        ask = judges.ask if judges.is_set_up else None
        return report(await search(query, workspace, "", ask, may_read))
