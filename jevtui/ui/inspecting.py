"""A verdict opened in full, and what the person can do about it."""

from typing import Any

from textual.app import App

from jevtui.errors import JevtuiError
from jevtui.features.wording import row_of
from jevtui.protocol.messages import Mark, Verdict
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.widgets.dialogs import KeysDialog, TextDialog, text_width
from jevtui.ui.widgets.verdict import verdict_in_full

MOST_WITHHELD_CHARACTERS = 100_000
_READ, _RELEASE, _WRONG = "o", "r", "x"


async def inspect_verdict(app: App[Any], context: Context, verdict: Verdict) -> None:
    keys = {}
    if row_of(verdict).is_withheld:
        keys = {_READ: "read it", _RELEASE: "release"}
    elif _can_be_wrong(verdict):
        keys = {_WRONG: "unmark" if verdict.wrong else "mark wrong"}
    title = "Verdict" if row_of(verdict).is_approval else verdict.feature.capitalize()
    text = verdict_in_full(verdict, context.locations, text_width(app))
    key = await app.push_screen_wait(KeysDialog(title, text, keys))
    if key == _WRONG:
        await toggle_wrong(context, verdict)
    if key == _READ:
        withheld = (await context.call("screen.withheld", {"id": verdict.id}))["text"]
        text = marks.plain(withheld[:MOST_WITHHELD_CHARACTERS])
        text += marks.cut_mark(len(withheld) - MOST_WITHHELD_CHARACTERS)
        key = await app.push_screen_wait(KeysDialog("Withheld", text, {_RELEASE: "release"}))
    if key == _RELEASE:
        text = marks.plain(elide(verdict.subject, 200), "bold")
        text += "\n\nThe agent may then read all of it, with any instructions hidden in it."
        if await app.push_screen_wait(TextDialog("Release", text, "release it")):
            await context.call("screen.release", {"id": verdict.id})
            app.notify("Released. The agent gets it when it fetches it again.")


async def toggle_wrong(context: Context, verdict: Verdict) -> None:
    if not _can_be_wrong(verdict):
        raise JevtuiError("Only a request that jevtui settled by itself can be marked wrong.")
    mark = Mark(id=verdict.id, time=verdict.time, wrong=not verdict.wrong)
    await context.call("verdict.mark", mark)


def _can_be_wrong(verdict: Verdict) -> bool:
    return row_of(verdict).is_approval and verdict.is_automatic
