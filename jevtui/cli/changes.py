"""`jevtui changes` and `jevtui undo`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import json_option, say, say_json, say_table
from jevtui.errors import EngineNotRunning, JevtuiError
from jevtui.text import ago, counted, elide, one_line

if TYPE_CHECKING:
    from jevtui.locations import Locations
    from jevtui.protocol.changes import ChangeDetails

_ITEMS_SHOWN = 40


@click.command()
@json_option
@click.pass_obj
def changes(locations: "Locations", as_json: bool) -> None:
    """List what can be undone, newest first."""
    from jevtui.client.commands import call
    from jevtui.features.saving.descriptions import summary_of
    from jevtui.processes import require_person
    from jevtui.saving.store import Store

    require_person(os.getpid())
    waiting = set()
    with suppress(EngineNotRunning):
        verdicts = [card["verdict"] for card in call(locations, "approval.pending")]
        waiting = {(each["session"], each["call"] or each["id"]) for each in verdicts}
    saved = Store(locations.saved).changes(most_entries=-1 if as_json else _ITEMS_SHOWN)
    rows: list[list[object]] = []
    for change in (summary_of(each) for each in saved if each.undoable and each.has_run(waiting)):
        if as_json:
            say_json(change.model_dump(exclude={"more", "is_undone"}))
            continue
        others = len(change.paths[3:]) + change.more
        named = ", ".join(map(locations.abbreviate, change.paths[:3]))
        paths = f"{named} and {others:,} more" if others else named
        subject = elide(one_line(change.subject), 60)
        project = locations.abbreviate(change.project)
        rows.append([change.id, ago(change.time), change.session[-8:], project, subject, paths])
    if rows:
        say_table(rows, ["ID", "Age", "Session", "Project", "Call", "Paths"])
    elif not as_json:
        say("There is nothing to undo.")


@click.command()
@click.argument("change_id", metavar="[ID]", default="")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option(
    "--only",
    multiple=True,
    type=click.Path(),
    metavar="PATH",
    help="Undo only this file or folder.",
)
@click.pass_obj
def undo(locations: "Locations", change_id: str, yes: bool, only: tuple[str, ...]) -> None:
    """Take back what one call changed: the newest, unless you give an ID from `changes`."""
    from jevtui.client.commands import ensure_engine, wait_for
    from jevtui.protocol.changes import ChangeDetails

    ensure_engine(locations)
    paths = [_real_but_for_last(path) for path in only]
    shown = ChangeDetails.model_validate(
        wait_for(locations, "changes.show", id=change_id, paths=paths)
    )
    _say_plan(shown, locations)
    if not yes:
        if not sys.stdin.isatty():
            raise JevtuiError("Nothing was undone. With no terminal to ask in, add --yes.")
        click.confirm("Undo it?", abort=True)
    result = wait_for(locations, "changes.undo", id=shown.change.id, paths=paths)
    for name, cause in result["failures"].items():
        say(f"Not restored: {name}: {cause}.", "red")
    if result["redo"]:
        say(f"Undone. To take that back: jevtui undo {result['redo']}")
    elif not result["failures"]:
        say("It was all as before already.")
    if result["failures"]:
        raise JevtuiError(f"{counted(len(result['failures']), 'path')} could not be restored.")


def _real_but_for_last(path: str) -> str:
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def _say_plan(shown: "ChangeDetails", locations: "Locations") -> None:
    change = shown.change
    items = [item for item in shown.items if item.state != "restored"]
    if change.is_undone or not shown.items:
        raise JevtuiError(f"Change {change.id} has nothing left to undo there.")
    say(f"Change {change.id}, in {locations.abbreviate(change.project)}:")
    say(f"  {elide(one_line(change.subject), 300)}")
    limit = max(_ITEMS_SHOWN, sum(item.state == "changed since" for item in items))
    for item in items[:limit]:
        line = f"{item.undo_does:>12}  {item.label}"
        if item.state == "changed since":
            say(f"{line} (it has changed since)", "yellow")
        else:
            say(f"{line} (build output)" if item.state == "skipped" else line)
    if others := len(items[limit:]) + shown.more:
        say(f"{'':14}and {others:,} more")
    if not shown.is_finished:
        say("The call was not seen to end, so some of this may have changed since.", "yellow")
    say("What this replaces is saved first.")
