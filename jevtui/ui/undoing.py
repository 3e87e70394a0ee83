"""Shows what an undo will do, and does it if the person agrees."""

from typing import Any

from textual.app import App
from textual.content import Content

from jevtui.errors import JevtuiError
from jevtui.protocol.changes import ChangeChoice, ChangeDetails, ChangedItem, UndoResult
from jevtui.text import counted, visible
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.widgets.dialogs import ConfirmDialog

_ITEMS_SHOWN = 12


async def offer_undo(app: App[Any], context: Context, choice: ChangeChoice) -> None:
    """Call it from a worker. It raises `JevtuiError` if there is nothing to undo."""
    details = ChangeDetails.model_validate(await context.call("changes.show", choice))
    items = [item for item in details.items if item.state != "restored"]
    if all(item.state == "skipped" for item in items):
        raise JevtuiError("This is as it was before the call already.")
    title = "Undo this call?" if choice.item is None else "Undo this file?"
    if not await app.push_screen_wait(ConfirmDialog(title, _plan(details, items), "undo")):
        return
    agreed = choice.model_copy(update={"id": details.change.id})
    result = UndoResult.model_validate(await context.call("changes.undo", agreed))
    if result.failures:
        name, cause = next(iter(result.failures.items()))
        raise JevtuiError(f"{counted(len(result.failures), 'path')} not restored. {name}: {cause}.")
    app.notify(visible("Undone. To take that back, undo it in Changes."), markup=False)


def _plan(details: ChangeDetails, items: list[ChangedItem]) -> Content:
    lines = [marks.line(details.change.subject, "bold"), Content("")]
    for item in items[:_ITEMS_SHOWN]:
        line = Content.styled(f"{item.undo_does:<11}", marks.MUTED) + marks.line(item.label)
        if item.state == "changed since":
            line += Content.styled(" ! changed since", "bold $text-warning")
        lines.append(line)
    if others := len(items[_ITEMS_SHOWN:]) + details.more:
        changed = sum(item.state == "changed since" for item in items[_ITEMS_SHOWN:])
        more = f"and {others:,} more" + (f", of which {changed:,} changed since" if changed else "")
        lines.append(marks.remark(more))
    if not details.is_finished:
        lines.append(marks.remark("The call was not seen to end. Some of this may be newer."))
    lines += [Content(""), Content.styled("What this replaces is saved first.", marks.MUTED)]
    return Content("\n").join(lines)
