"""`jevtui log`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import json_option, say, say_json, say_with_effect
from jevtui.text import elide, one_line

if TYPE_CHECKING:
    from jevtui.locations import Locations
    from jevtui.protocol.messages import Verdict


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), default=200, show_default=True)
@json_option
@click.pass_obj
def log(locations: "Locations", limit: int, as_json: bool) -> None:
    """Show the latest verdicts of every feature, oldest first."""
    import asyncio

    from jevtui.ledger.reading import recent_verdicts

    verdicts = asyncio.run(recent_verdicts(locations.ledger, limit))
    for verdict in verdicts:
        if as_json:
            say_json(verdict.model_dump(mode="json"))
        else:
            _say_verdict(verdict)
    if not verdicts and not as_json:
        say("No verdicts yet.")


def _say_verdict(verdict: "Verdict") -> None:
    from jevtui.features.wording import row_of

    when = datetime.fromtimestamp(verdict.time / 1000).strftime("%b %d %H:%M:%S")
    row = row_of(verdict)
    what = verdict.action if row.is_approval else f"{verdict.feature} {row.outcome}"
    # Another feature allows nothing: it only notes what it did, unless it stops something.
    effect = verdict.effect if row.is_approval or verdict.effect == "deny" else "note"
    subject = elide(one_line(row.gist), 100)
    say_with_effect(f"{when}  ", effect, f"{verdict.by:<8} {one_line(what)}: {subject}")
    if verdict.effect != "allow" or verdict.ending or row.is_trouble:
        ending = f"({verdict.waited_as}, {verdict.ending})" if verdict.ending else ""
        say(f"{'':32}{one_line(' '.join(filter(None, [verdict.reason, ending, verdict.note])))}")
