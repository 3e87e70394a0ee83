"""The card of a contained command's changes, which are applied or dropped as a whole."""

from pathlib import Path
from typing import Any

from textual.app import App
from textual.content import Content

from jevtui.protocol.contain import ChangedFile, Review
from jevtui.protocol.messages import Answer
from jevtui.text import counted, elide, one_line
from jevtui.ui import marks
from jevtui.ui.cards.approval import MAX_CHARACTERS, SHORT_SUBJECT_CHARACTERS
from jevtui.ui.cards.reason_dialog import ReasonDialog
from jevtui.ui.cards.waiting import State, Waiting
from jevtui.ui.widgets.dialogs import ConfirmDialog
from jevtui.ui.widgets.verdict import fact_lines, request_line

_COLOURS = {"create": "$text-success", "edit": "$text-warning", "delete": "$text-error"}
_INDENT = len("delete ")


class WaitingReview(Waiting[Review]):
    OTHER_KEY = "These changes can only be applied or dropped."

    @property
    def project(self) -> str:
        return self.source.verdict.project

    @property
    def state(self) -> State:
        return "hold"

    @property
    def title(self) -> str:
        return "Changes to review"

    @property
    def line(self) -> Content:
        return request_line("changes", self.source.text[:400])

    @property
    def keys(self) -> list[tuple[str, str]]:
        return [("a", "apply all"), ("d", "drop all"), ("r", "reason")]

    def blocks(self, width: int) -> list[Content]:
        card = self.source
        command = marks.plain(elide(one_line(card.text), SHORT_SUBJECT_CHARACTERS), "bold")
        status = Content.styled("It ran contained. Nothing has changed yet.", marks.MUTED)
        facts = [("Why", marks.plain(card.verdict.reason))]
        facts += self.origin(card.task, Path(self.project, card.workdir), width)
        blocks = [
            Content("\n").join([command, status]),
            self._files(width),
            fact_lines(facts, width),
        ]
        if card.detail:
            diff = marks.diff(card.detail[:MAX_CHARACTERS].rstrip().split("\n"))
            hidden = len(card.detail) - MAX_CHARACTERS
            blocks.append(diff + marks.cut_mark(hidden, ": see `jevtui pending`"))
        return blocks

    def _files(self, width: int) -> Content:
        card = self.source
        lines = [line for file in card.files for line in _lines_of(file, width)]
        if card.unlisted:
            more = f"and {counted(card.unlisted, 'more file')}"
            if card.unlisted_concerns:
                more += f", {card.unlisted_concerns:,} of them of concern too"
            lines.append(marks.remark(more))
        return Content("\n").join(lines)

    async def do_approve(self, app: App[Any]) -> None:
        card = self.source
        texts = [marks.plain(card.verdict.reason)]
        if card.loses:
            texts.append(marks.plain(f"You would lose: {card.loses}", marks.BAD))
        dialog = ConfirmDialog("Apply these changes?", Content("\n\n").join(texts), "apply them")
        if await app.push_screen_wait(dialog):
            await self.context.call("approval.answer", Answer(id=self.id, choice="approve"))

    async def do_deny(self, app: App[Any]) -> None:
        await self.context.call("approval.answer", Answer(id=self.id, choice="deny"))

    async def do_deny_with_reason(self, app: App[Any]) -> None:
        if answer := await app.push_screen_wait(ReasonDialog(self.source)):
            await self.context.call("approval.answer", answer)


def _lines_of(file: ChangedFile, width: int) -> list[Content]:
    texts = [marks.plain(file.path.replace("\n", "\\n"), "bold" if file.concern else "")]
    if file.concern:
        texts.append(marks.WARNING + " " + marks.line(file.concern, "$text-warning"))
    rows = [row for text in texts for row in text.wrap(max(width - _INDENT, 12))]
    action = Content.styled(file.action.ljust(_INDENT), _COLOURS[file.action])
    return [(Content(" " * _INDENT) if n else action) + row for n, row in enumerate(rows)]
