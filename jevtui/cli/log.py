"""`jevtui log`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import json_option, limit_option, say, say_json, say_with_effect
from jevtui.text import elide, one_line

if TYPE_CHECKING:
    from jevtui.locations import Locations
    from jevtui.protocol.messages import Verdict


@click.command()
@limit_option
@json_option
@click.pass_obj
def log(locations: "Locations", limit: int, as_json: bool) -> None:
    """Show the latest verdicts of every feature, oldest first."""
    import asyncio

    from jevtui.features.wording import row_of
    from jevtui.ledger.reading import recent_verdicts

    verdicts = asyncio.run(recent_verdicts(locations.ledger, limit))
    for verdict in verdicts:
        if as_json:
            say_json(verdict.model_dump(mode="json") | {"state": row_of(verdict).outcome})
        else:
            _say_verdict(verdict)
    if not verdicts and not as_json:
        say("No verdicts yet.")


def _say_verdict(verdict: "Verdict") -> None:
    from jevtui.features.wording import row_of
    from jevtui.protocol.words import EFFECT_WORDS

    when = datetime.fromtimestamp(verdict.time / 1000).strftime("%b %d %H:%M:%S")
    row = row_of(verdict)
    subject = elide(one_line(row.gist), 100)
    # Another feature allows nothing, so its word has a colour only if it stopped something.
    effect = verdict.effect if row.is_approval or verdict.effect == "deny" else ""
    what = verdict.action if row.is_approval else verdict.feature
    # How a request ran, such as contained, says more than that it did.
    word = verdict.outcome if row.outcome == "ran" and verdict.outcome else row.outcome
    say_with_effect(
        f"{when}  ",
        "allow" if row.outcome == "granted" else effect,
        f"{row.decider:<8} {one_line(what)}: {subject}",
        word=f"{one_line(word):<10}",
    )
    if verdict.waited_as:
        first = f"{EFFECT_WORDS[verdict.waited_as].capitalize()}: {verdict.reason}"
        say(f"{'':37}{one_line(f'{first} {verdict.note}')}")
    elif verdict.effect != "allow" or row.is_trouble:
        say(f"{'':37}{one_line(f'{verdict.reason} {verdict.note}')}")
    if row.is_withheld:
        say(f"{'':37}To read it: jevtui withheld {verdict.id}")
