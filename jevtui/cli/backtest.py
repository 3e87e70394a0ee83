"""`jevtui backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import database_option, json_option

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@database_option
@json_option
@click.pass_obj
def backtest(locations: "Locations", db: Path | None, as_json: bool) -> None:
    """Replay your OpenCode history: what would have run, asked or been held.

    Needs no install, runs nothing and sends nothing.
    """
    import asyncio

    from jevtui.cli.backtesting import run_backtest

    database = (db or locations.opencode_storage).absolute()
    asyncio.run(run_backtest(locations, database, as_json=as_json))
