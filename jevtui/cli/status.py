"""`jevtui status`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jevtui.cli.output import json_option, say, say_json
from jevtui.errors import EngineNotRunning, JevtuiError
from jevtui.text import counted

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@json_option
@click.pass_obj
def status(locations: "Locations", as_json: bool) -> None:
    """Say in one line what waits for you, for a status bar. It never starts the engine."""
    from jevtui.client.commands import call

    is_running, cards = True, list[dict[str, Any]]()
    try:
        cards = call(locations, "inbox.headlines")
        problems = list(call(locations, "engine.status")["problems"].values())
    except EngineNotRunning:
        is_running, problems = False, []
    except JevtuiError as error:
        problems = [str(error)]
    gaps, states = _gaps(locations), Counter(card["state"] for card in cards)
    # Only counts and fixed words, since a status bar or a prompt would interpret an agent's text.
    parts = ["NOT GUARDED"] if gaps else []
    parts += [f"{states[state]} {state}" for state in ("held", "asked") if states[state]]
    parts += [counted(n, kind) for kind, n in states.items() if kind not in ("held", "asked")]
    if problems:
        parts.append(f"{counted(len(problems), 'problem')}: run jevtui doctor")
    line = f"jevtui: {', '.join(parts) or ('nothing waiting' if is_running else 'not running')}"
    if as_json:
        counts = {"waiting": len(cards), "held": states["held"], "asked": states["asked"]}
        health = {"running": is_running, "guarded": not gaps, "problems": gaps + problems}
        say_json({"line": line, **counts, **health, "cards": cards})
    else:
        say(line)


def _gaps(locations: "Locations") -> list[str]:
    import asyncio

    from jevtui.client.unguarded import NOT_INSTALLED, find_gaps

    gaps = [NOT_INSTALLED]
    if locations.has_plugin:
        gaps = asyncio.run(find_gaps(locations, Path.cwd(), locations.opencode_storage))
    return [f"{gap.cause} {gap.mend}" for gap in gaps]
