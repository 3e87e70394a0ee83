"""The waiting requests: their list, the selected card, and the keys that answer it."""

import time
from dataclasses import dataclass
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from jevtui.protocol.cards import AnyCard
from jevtui.protocol.guards import Choices, Questionnaire
from jevtui.protocol.messages import Answer, Card
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.waiting import Waiting
from jevtui.ui.widgets.card import CardView, confirmation
from jevtui.ui.widgets.dialogs import AlwaysDialog, ReasonDialog
from jevtui.ui.widgets.question import QuestionDialog
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import request_line

QUEUE_ROWS = 4
# Two borders, a gap and two rows of keys.
CARD_FRAME_ROWS = 5


class Requests(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("down,j", "move(1)", "the next request", show=False),
        instant("up,k", "move(-1)", "the one before", show=False),
        instant("space,pagedown", "page(1)", "scroll the card", show=False),
        instant("b,pageup", "page(-1)", "scroll it back", show=False),
    ]

    @dataclass
    class Answered(Message):
        answer: Answer | Choices

    @dataclass
    class TrustGiven(Message):
        project: str

    @dataclass
    class SelectionChanged(Message):
        card: Waiting | None

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._locations, self._directory = context.locations, str(context.directory)
        self._cards: dict[str, Waiting] = {}
        self._selected: Waiting | None = None
        # When the selected card last gave way to another, by `time.monotonic`.
        self.shown_at = 0.0
        self._height = 24
        self._list: Rows[Waiting] = Rows(_row, lambda card: card.id, id="queue", keeps_mark=True)
        self._list.can_focus = False
        self._view = CardView(context.locations)
        self.empty_state = Static(id="empty")

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._view
        yield self.empty_state

    def on_mount(self) -> None:
        self._view.display = False
        self._show()

    @property
    def waiting(self) -> list[Waiting]:
        return [card for card in self._cards.values() if card.state != "late"]

    def fit(self, height: int) -> None:
        """Let the card scroll within `height`, so that its keys are never cut off."""
        self._height = height
        listed = min(len(self._cards), QUEUE_ROWS) + 1 if len(self._cards) > 1 else 0
        self._list.styles.height = listed
        self._view.scroller.styles.max_height = max(height - listed - CARD_FRAME_ROWS, 2)

    def replace_all(self, cards: list[AnyCard]) -> None:
        self._cards = {card.id: card for card in map(Waiting.of, cards)}
        self._show()

    def open(self, source: AnyCard) -> None:
        card = Waiting.of(source)
        if card.id not in self._cards:
            self.app.bell()
        self._cards[card.id] = card
        self._show()

    def close(self, card_id: str) -> None:
        self._cards.pop(card_id, None)
        self._show()

    def action_approve(self) -> None:
        if (card := self._selected) and isinstance(card.source, Questionnaire):
            self._answer_questions(card.source)
        elif request := self._request_meant():
            self._let_run(request, Answer(id=request.verdict.id, choice="approve"))

    def action_deny(self) -> None:
        if card := self._request_meant():
            self._send(Answer(id=card.verdict.id, choice="deny"))

    def action_reveal(self) -> None:
        if (card := self._request_meant()) and card.can_reveal and not card.timed_out:
            self._let_run(card, Answer(id=card.verdict.id, choice="reveal"))

    def action_deny_with_reason(self) -> None:
        if (card := self._request_meant()) and not card.timed_out:
            self.app.push_screen(ReasonDialog(card), self._send)

    def action_always(self) -> None:
        if (card := self._request_meant()) and card.always:
            self.app.push_screen(AlwaysDialog(card, self._locations), self._send)
        elif card:
            self.notify("No rule can cover this request alone. Approve it once instead.")

    def action_trust(self) -> None:
        project = self._selected.project if self._selected else self._directory
        self.post_message(self.TrustGiven(project))

    def action_move(self, step: int) -> None:
        cards = self._ordered()
        if self._selected:
            self._select(cards[(cards.index(self._selected) + step) % len(cards)])

    def action_page(self, direction: int) -> None:
        scroller = self._view.scroller
        scroller.scroll_relative(y=direction * max(scroller.size.height - 1, 1), animate=False)

    def on_rows_moved(self, event: Rows.Moved) -> None:
        event.stop()
        if self._list.selected is not self._selected:
            self._select(self._list.selected)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        event.stop()

    @work(exclusive=True, group="dialog")
    async def _let_run(self, card: Card, answer: Answer) -> None:
        dialog = confirmation(card, is_revealing=answer.choice == "reveal")
        is_sure = await self.app.push_screen_wait(dialog) if dialog else True
        if is_sure:
            self._send(answer)

    def _request_meant(self) -> Card | None:
        card = self._selected
        if card and isinstance(card.source, Questionnaire):
            self.notify("This is a question. Press a to answer it, or answer it in OpenCode.")
        return card.source if card and isinstance(card.source, Card) else None

    @work(exclusive=True, group="dialog")
    async def _answer_questions(self, asked: Questionnaire) -> None:
        chosen = []
        for number, query in enumerate(asked.queries, start=1):
            dialog = QuestionDialog(query, number, len(asked.queries))
            if (places := await self.app.push_screen_wait(dialog)) is None:
                return
            chosen.append(places)
        self._send(Choices(id=asked.id, chosen=chosen))

    def _send(self, answer: Answer | Choices | None) -> None:
        if answer:
            self.post_message(self.Answered(answer))

    def _ordered(self) -> list[Waiting]:
        # As they came, so that a new card moves no other from under the pointer.
        return sorted(self._cards.values(), key=lambda card: card.state == "late")

    def _show(self) -> None:
        cards, before = self._ordered(), self._selected
        after = self._cards.get(before.id) if before else None
        self._list.display = len(cards) > 1
        self.fit(self._height)
        self._list.show(cards)
        self._list.border_title = f"Waiting: {len(self.waiting)}"
        self._select(after or next(iter(cards), None))

    def _select(self, card: Waiting | None) -> None:
        if (card and card.id) != (self._selected and self._selected.id):
            self.shown_at = time.monotonic()
        self._selected = card
        if card:
            self._list.select(self._list.items.index(card))
        self._view.show(card)
        self.empty_state.display = card is None
        self.post_message(self.SelectionChanged(card))


def _row(card: Waiting, width: int) -> Content:
    request = marks.sign(card.state) + " " + request_line(card.action, card.text)
    return columns(request, marks.line(card.project.rpartition("/")[2][:12], MUTED), width)
