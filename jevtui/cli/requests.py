"""`jevtui pending`, `approve`, `deny` and `trust`: the dashboard's answers, from a shell."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jevtui.cli.completion import waiting_ids
from jevtui.cli.output import json_option, say, say_json, say_with_effect
from jevtui.text import counted, one_line

if TYPE_CHECKING:
    from jevtui.locations import Locations


@click.command()
@click.option(
    "--all", "show_all", is_flag=True, help="Also holds that timed out and can be granted."
)
@json_option
@click.pass_obj
def pending(locations: "Locations", show_all: bool, as_json: bool) -> None:
    """List the requests that wait for you."""
    from jevtui.client.commands import EngineNotRunning, call

    try:
        cards = call(locations, "approval.pending")
        questions = [] if as_json else call(locations, "question.pending")
    except EngineNotRunning:
        cards, questions = [], []
    shown = [card for card in cards if show_all or not card["verdict"]["ending"]]
    for card in shown:
        verdict = card.pop("verdict")
        if as_json:
            say_json(verdict | card)
            continue
        waits = "asked" if verdict["effect"] == "ask" else "held"
        say_with_effect(
            f"{verdict['id']}  ",
            verdict["effect"],
            f"{verdict['action']}: {one_line(card['text'])}",
            word="timed out" if verdict["ending"] else waits,
        )
        lines = [verdict["reason"], card["loses"] and f"Would lose: {card['loses']}"]
        lines += [card["undo"]]
        lines += map(_changed_file, card.get("files", ()))
        lines += [card.get("unlisted") and f"and {card['unlisted']:,} more"]
        lines += [f"In {locations.abbreviate(Path(verdict['project'], card['workdir']))}"]
        lines += [card["canReveal"] and "Approving runs it redacted, unless you add --reveal."]
        for line in filter(None, lines + card["detail"].splitlines()):
            say(f"{'':10}{line}")
        for item in card.get("evidence", ()):
            cut = [f"[{item['cut']}]"] if item["cut"] else []
            for line in [one_line(item["title"]), *(f"│ {each}" for each in item["lines"]), *cut]:
                say(f"{'':10}{line}")
    if questions:
        say(f"The agent has {counted(len(questions), 'question')}: see OpenCode or the dashboard.")
    elif not as_json and not shown:
        say("Nothing is waiting.")
    if not as_json and len(cards) > len(shown):
        say(f"{len(cards) - len(shown)} timed out and can be granted: see `jevtui pending --all`.")


def _changed_file(file: dict[str, str]) -> str:
    concern = f" ({file['concern']})" if file["concern"] else ""
    return one_line(f"{file['action']} {file['path']}{concern}")


@click.command()
@click.argument("request_id", metavar="ID", shell_complete=waiting_ids)
@click.option("--reveal", is_flag=True, help="Let the agent read its secrets unredacted.")
@click.pass_obj
def approve(locations: "Locations", request_id: str, reveal: bool) -> None:
    """Let a waiting request run, or grant a timed-out one for the agent's next try."""
    from jevtui.client.commands import call

    verdict = call(
        locations, "approval.answer", id=request_id, choice="reveal" if reveal else "approve"
    )
    done = "Approved" if verdict["effect"] == "allow" else "Granted for the agent's next try"
    say(f"{done}: {one_line(verdict['subject'])}")


@click.command()
@click.argument("request_id", metavar="ID", shell_complete=waiting_ids)
@click.option("--reason", default="", help="What the agent is told.")
@click.pass_obj
def deny(locations: "Locations", request_id: str, reason: str) -> None:
    """Refuse a waiting request."""
    from jevtui.client.commands import call

    verdict = call(locations, "approval.answer", id=request_id, choice="deny", reason=reason)
    say(f"Denied: {one_line(verdict['subject'])}")


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False)
)
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
@click.pass_obj
def trust(locations: "Locations", folder: str, revoke: bool) -> None:
    """Let a project's tests, builds, local git and undoable changes run unasked."""
    from jevtui.client.config import edit_config
    from jevtui.projects import project_of
    from jevtui.protocol.config import SetTrust

    project = project_of(folder)
    edit_config(locations, SetTrust(project=project, trusted=not revoke))
    say(f"{'No longer trusted' if revoke else 'Trusted'}: {locations.abbreviate(project)}")
