"""`jevtui find`."""

import os
from typing import TYPE_CHECKING

import click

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

    from jevtui.cli.standalone_judge import settings_and_judges
    from jevtui.features.find.cascade import search
    from jevtui.features.find.readable import by_the_rules
    from jevtui.features.find.report import report

    settings, judges = settings_and_judges(locations)
    workspace = os.path.realpath(directory)
    may_read = by_the_rules(locations, settings.for_project(workspace), workspace)
    async with aclosing(judges):
        ask = judges.ask if judges.is_set_up else None
        return report(await search(query, workspace, "", ask, may_read))
