"""`jevtui log`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import json_option, say, say_json, say_with_effect
from jevtui.text import elide, one_line

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), default=200, show_default=True)
@json_option
@click.pass_obj
def log(locations: "Locations", limit: int, as_json: bool) -> None:
    """Show the latest verdicts, oldest first."""
    import asyncio

    from jevtui.ledger.reading import recent_verdicts

    verdicts = asyncio.run(recent_verdicts(locations.ledger, limit))
    for verdict in verdicts:
        if as_json:
            say_json(verdict.model_dump(mode="json"))
            continue
        when = datetime.fromtimestamp(verdict.time / 1000).strftime("%b %d %H:%M:%S")
        subject = elide(one_line(verdict.subject), 100)
        say_with_effect(f"{when}  ", verdict.effect, f"{verdict.by:<6} {verdict.action}: {subject}")
        if verdict.effect != "allow" or verdict.ending:
            ending = f"({verdict.waited_as}, {verdict.ending})" if verdict.ending else ""
            say(
                f"{'':30}{one_line(' '.join(filter(None, [verdict.reason, ending, verdict.note])))}"
            )
    if not verdicts and not as_json:
        say("No verdicts yet.")
