"""The feed of verdicts, newest first."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jevtui.protocol.messages import Verdict
from jevtui.ui import marks
from jevtui.ui.marks import MUTED

KEPT = 100
# Bursts are drawn once, and after the card that they may come with.
REDRAW_SECONDS = 0.08
_ENDINGS = {"timeout": "Nobody answered.", "withdrawn": "Withdrawn."}


class VerdictFeed(VerticalScroll, can_focus=False):
    BORDER_TITLE = "Verdicts"

    def __init__(self) -> None:
        super().__init__()
        self._verdicts: dict[str, Verdict] = {}
        self._rows = Static()
        self._is_redraw_due = False

    def compose(self) -> ComposeResult:
        yield self._rows

    def replace_all(self, verdicts: list[Verdict]) -> None:
        self._verdicts = {verdict.id: verdict for verdict in verdicts[-KEPT:]}
        self._redraw()

    def add(self, verdict: Verdict) -> None:
        self._verdicts[verdict.id] = verdict
        if len(self._verdicts) > KEPT:
            del self._verdicts[next(iter(self._verdicts))]
        if not self._is_redraw_due:
            self._is_redraw_due = True
            self.set_timer(REDRAW_SECONDS, self._redraw)

    def _redraw(self) -> None:
        self._is_redraw_due = False
        rows = [row for verdict in reversed(self._verdicts.values()) for row in _rows(verdict)]
        self._rows.update(Content("\n").join(rows or [Content.styled("None yet.", MUTED)]))
        counts = Counter(verdict.effect for verdict in self._verdicts.values())
        tally = f" · {counts['allow']} ran, {counts['deny']} denied" if rows else ""
        self.border_title = f"Verdicts{tally}"


def _rows(verdict: Verdict) -> Iterator[Content]:
    when = datetime.fromtimestamp(verdict.time / 1000).strftime("%H:%M")
    by = "you" if verdict.by == "person" else verdict.by
    action = "" if verdict.action == "shell" else f"{verdict.action} "
    yield Content.assemble(
        (f"{when} ", MUTED),
        marks.sign(verdict.effect),
        (f" {by:<6}", MUTED),
        marks.line(action, MUTED) + " " * bool(action),
        marks.line(verdict.subject),
    )
    if verdict.effect == "deny":
        why = verdict.note or f"{_ENDINGS.get(verdict.ending or '', '')} {verdict.reason}"
        yield Content(" " * 8) + marks.line(why, MUTED)
