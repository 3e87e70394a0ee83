"""The files that one call changed, each above its diff."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from textual import work
from textual.content import Content

from jevtui.errors import JevtuiError
from jevtui.protocol.changes import ChangeChoice, ChangeDetails, ChangedItem, ChangeSummary
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns

_OPEN_AT_FIRST = 5
_DIFF_LINES = 2000
_SIGNS = {
    "added": ("+", "$text-success"),
    "changed": ("~", "$text-warning"),
    "deleted": ("-", "$text-error"),
}
_STATES = {
    "undoable": Content(""),
    "changed since": Content.styled("! changed since", "bold $text-warning"),
    "restored": Content.styled("undone", MUTED),
    "skipped": Content.styled("not saved", MUTED),
}


class Line(NamedTuple):
    # None for a line that is about the whole call.
    item: ChangedItem | None
    # The item's own line is 0, and those of its diff follow.
    number: int
    text: Content


class ChangedFiles(Rows[Line]):
    def __init__(self, context: Context) -> None:
        super().__init__(_draw, lambda line: line.item and (line.item.number, line.number))
        self._shared = context
        self.details: ChangeDetails | None = None
        self._diffs: dict[int, str] = {}

    @work(exclusive=True, group="load")
    async def open(self, change: ChangeSummary | None) -> None:
        is_same = bool(change and self.details and change.id == self.details.change.id)
        try:
            shown = change and await self._shared.call("changes.show", ChangeChoice(id=change.id))
        except JevtuiError as error:
            self.details = None
            self.show([], str(error))
            return
        details = ChangeDetails.model_validate(shown) if shown else None
        if details and not (is_same and details.is_finished):
            files = [item for item in details.items if item.kind == "file"][:_OPEN_AT_FIRST]
            texts = await asyncio.gather(*(self._diff(details, item) for item in files))
            self._diffs = {item.number: text for item, text in zip(files, texts, strict=True)}
        self.details = details
        self._lay_out(keep=is_same)

    @work(exclusive=True, group="diff")
    async def toggle_diff(self) -> None:
        details, item = self.details, self.selected and self.selected.item
        if not (details and item):
            return
        if self._diffs.pop(item.number, None) is None:
            text = await self._diff(details, item)
            if self.details is not details:
                return
            self._diffs[item.number] = text
        self.select(next(n for n, line in enumerate(self.items) if line.item == item))
        self._lay_out(keep=True)

    def on_resize(self) -> None:
        if self.details:
            self._lay_out(keep=True)

    async def _diff(self, details: ChangeDetails, item: ChangedItem) -> str:
        with suppress(JevtuiError):
            choice = ChangeChoice(id=details.change.id, item=item.number)
            return str(await self._shared.call("changes.diff", choice))
        return "Its diff cannot be read."

    def _lay_out(self, *, keep: bool) -> None:
        if not self.details:
            self.show([])
            return
        width = max(self.size.width - 5, 20)
        subject = marks.line(self.details.change.subject, "bold").wrap(width)
        lines = [Line(None, 0, text) for text in (*subject, Content(""))]
        for item in self.details.items:
            lines.append(Line(item, 0, Content("")))
            diff = self._diffs.get(item.number, "").expandtabs(4).split("\n")
            texts = [row for text in diff[:_DIFF_LINES] if text for row in _folded(text, width)]
            if hidden := len(diff[_DIFF_LINES:]):
                texts.append(marks.remark(f"[{hidden:,} more lines]"))
            lines += [Line(item, number, text) for number, text in enumerate(texts, 1)]
            if texts:
                lines.append(Line(None, 0, Content("")))
        if self.details.more:
            lines.append(Line(None, 0, marks.remark(f"and {self.details.more:,} more")))
        self.show(lines, keep=keep)


def _folded(text: str, width: int) -> list[Content]:
    return marks.diff([text]).fold(width) if len(text) > width // 2 else [marks.diff([text])]


def _draw(line: Line, width: int) -> Content:
    if not line.item:
        return line.text
    if line.number:
        return Content("  ") + line.text
    sign, colour = _SIGNS[line.item.happened]
    name = Content.assemble((f"{sign} ", f"bold {colour}"), marks.line(line.item.label, "bold"))
    return columns(name, _STATES[line.item.state], width)
