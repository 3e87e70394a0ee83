"""One waiting request or question, with the evidence to decide on it."""

import re
import time
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jevtui.locations import Locations
from jevtui.protocol.guards import Questionnaire
from jevtui.protocol.messages import Card
from jevtui.text import counted, elide, one_line
from jevtui.ui import marks
from jevtui.ui.waiting import Waiting
from jevtui.ui.widgets.dialogs import ConfirmDialog
from jevtui.ui.widgets.question import questions_on_a_card
from jevtui.ui.widgets.verdict import Fact, fact_lines, score_facts

MAX_CHARACTERS = 20_000
SHORT_SUBJECT_LINES, SHORT_SUBJECT_CHARACTERS = 6, 300
_DIFF_HEADER = re.compile(r"(?m)^Index: (.*)\n=+\n--- .*\n\+\+\+ .*\n")


class CardView(Vertical):
    def __init__(self, locations: Locations) -> None:
        super().__init__()
        self._locations = locations
        self._card: Waiting | None = None
        self._title = ""
        self._body = Static(id="card-body")
        self._keys = Static(id="card-keys")
        self.scroller = VerticalScroll(self._body, id="card-scroll", can_focus=False)

    def compose(self) -> ComposeResult:
        yield self.scroller
        yield self._keys

    def on_mount(self) -> None:
        self._clock = self.set_interval(1, self._show_title, pause=True)
        for changing in ("scroll_y", "virtual_size"):
            self.watch(self.scroller, changing, self._schedule_hidden_mark)

    def on_resize(self) -> None:
        self._show_body()
        self._schedule_hidden_mark()

    def show(self, card: Waiting | None) -> None:
        if card is self._card:
            return
        if not (card and self._card and card.id == self._card.id):
            self.scroller.scroll_home(animate=False, immediate=True)
        self._card, self.display = card, card is not None
        (self._clock.resume if card else self._clock.pause)()
        if card:
            self.set_classes(card.state)
            self._show_title()
            self._show_body()

    def _show_title(self) -> None:
        if not (card := self._card):
            return
        words = [{"hold": "Held", "ask": "Asked", "late": "Timed out"}[card.state], card.action]
        if isinstance(card.source, Questionnaire):
            words = ["The agent asks"]
        elif deadline := card.source.deadline:
            minutes, seconds = divmod(max(0, round(deadline / 1000 - time.time())), 60)
            words.append(f"{minutes}:{seconds:02} left")
        title = Content(" ").join([marks.sign(card.state), marks.line(" · ".join(words))])
        if title.plain != self._title:
            self._title, self.border_title = title.plain, title

    def _show_body(self) -> None:
        if not self._card:
            return
        # Before the first layout the width is not known yet; the parent's is the same.
        outer = self.outer_size.width or self.query_ancestor(Vertical).size.width
        source, width = self._card.source, outer - 5
        if isinstance(source, Questionnaire):
            facts = fact_lines(self._origin(source.task, Path(source.workspace), width), width)
            blocks, keys = [questions_on_a_card(source, width), facts], [("a", "answer")]
        else:
            blocks, keys = self._evidence(source, width), _keys(source)
        self._keys.update(marks.key_hints(*keys, width=outer - 4))
        self._body.update(Content("\n\n").join(blocks))

    def _evidence(self, card: Card, width: int) -> list[Content]:
        verdict = card.verdict
        facts = fact_lines(
            [
                ("Why", marks.plain(verdict.reason)),
                ("Loses", marks.plain(card.loses, "bold")),
                *self._origin(card.task, Path(verdict.project, card.workdir), width),
                *score_facts(verdict),
            ],
            width,
        )
        is_short = (
            len(card.text) <= SHORT_SUBJECT_CHARACTERS
            and card.text.count("\n") < SHORT_SUBJECT_LINES
        )
        # A long command must not push the reason out of sight.
        return ([_subject(card), facts] if is_short else [facts, _subject(card)]) + _detail(card)

    def _origin(self, task: str, folder: Path, width: int) -> list[Fact]:
        return [
            ("Task", marks.plain(elide(one_line(task), max(3 * width - 30, 40)))),
            ("In", marks.plain(self._locations.abbreviate(folder))),
        ]

    def _schedule_hidden_mark(self) -> None:
        self.call_after_refresh(self._mark_hidden_lines)

    def _mark_hidden_lines(self) -> None:
        above = round(self.scroller.scroll_y)
        below = self.scroller.max_scroll_y - above
        hidden = f"↓ {counted(below, 'more line')}: space" if below else ""
        self.border_subtitle = hidden or (f"↑ {counted(above, 'line')} above: b" if above else "")


def confirmation(card: Card, *, is_revealing: bool) -> ConfirmDialog | None:
    """The second step that a loss or a dangerous request takes. An ordinary card has none."""
    verdict = card.verdict
    if not (card.loses or is_revealing or "gate" in (verdict.by, verdict.raised_by)):
        return None
    texts = [marks.plain(elide(card.text, SHORT_SUBJECT_CHARACTERS), "bold")]
    texts.append(marks.plain(verdict.reason))
    if card.loses:
        texts.append(marks.plain(f"You would lose: {card.loses}", marks.BAD))
    if is_revealing:
        texts.append(marks.plain("The agent and its model will see the secrets.", marks.BAD))
    confirms = "allow the next try" if card.timed_out else "run it"
    return ConfirmDialog("Are you sure?", Content("\n\n").join(texts), confirms)


def _subject(card: Card) -> Content:
    text, position, pieces = card.text[:MAX_CHARACTERS], 0, []
    for start, end in sorted(card.marks):
        start = max(start, position)
        pieces += [marks.plain(text[position:start], "bold")]
        pieces += [marks.plain(text[start:end], f"bold underline {marks.EFFECTS['hold'][1]}")]
        position = max(end, position)
    return Content("").join([*pieces, marks.plain(text[position:], "bold"), _cut_mark(card.text)])


def _detail(card: Card) -> list[Content]:
    if not card.detail:
        return []
    text = card.detail[:MAX_CHARACTERS].rstrip()
    if card.verdict.action != "edit":
        return [marks.plain(text) + _cut_mark(card.detail)]
    text = _DIFF_HEADER.sub(r"@@ \1\n" if "\n" in card.text else "", text)
    return [marks.diff(text.split("\n")) + _cut_mark(card.detail)]


def _cut_mark(text: str) -> Content:
    return marks.cut_mark(len(text) - MAX_CHARACTERS, ": see `jevtui pending`")


def _keys(card: Card) -> list[tuple[str, str]]:
    if card.timed_out:
        hints = [("a", "grant next try"), ("d", "dismiss")]
    else:
        hints = [("a", "run redacted" if card.can_reveal else "approve")]
        hints += [("v", "reveal")] * card.can_reveal + [("d", "deny"), ("r", "reason")]
    hints += [("A", "always")] * bool(card.always)
    hints += [("t", "trust the project and run this")] * (
        card.trust_would_allow and not card.timed_out
    )
    return hints
