"""The waiting requests: their list, and the selected card."""

import time
from dataclasses import dataclass
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from jevtui.protocol.cards import AnyCard
from jevtui.ui import marks
from jevtui.ui.cards.kinds import waiting_for
from jevtui.ui.cards.waiting import Waiting
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.card import CardView
from jevtui.ui.widgets.rows import Rows, columns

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
    class SelectionChanged(Message):
        card: Waiting[Any] | None

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._shared = context
        self._cards: dict[str, Waiting[Any]] = {}
        self._selected: Waiting[Any] | None = None
        # When the selected card last gave way to another, by `time.monotonic`.
        self.shown_at = 0.0
        self._height = 24
        self._list: Rows[Waiting[Any]] = Rows(
            _row, lambda card: card.id, id="queue", keeps_mark=True
        )
        self._list.can_focus = False
        self._view = CardView()
        self.empty_state = Static(id="empty")

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._view
        yield self.empty_state

    def on_mount(self) -> None:
        self._view.display = False
        self._show()

    @property
    def selected(self) -> Waiting[Any] | None:
        return self._selected

    @property
    def waiting(self) -> list[Waiting[Any]]:
        return [card for card in self._cards.values() if card.state != "late"]

    def fit(self, height: int) -> None:
        """Let the card scroll within `height`, so that its keys are never cut off."""
        self._height = height
        listed = min(len(self._cards), QUEUE_ROWS) + 1 if len(self._cards) > 1 else 0
        self._list.styles.height = listed
        self._view.scroller.styles.max_height = max(height - listed - CARD_FRAME_ROWS, 2)

    def replace_all(self, cards: list[AnyCard]) -> None:
        self._cards = {card.id: waiting_for(card, self._shared) for card in cards}
        self._show()

    def open(self, source: AnyCard) -> None:
        card = waiting_for(source, self._shared)
        if card.id not in self._cards:
            self.app.bell()
        self._cards[card.id] = card
        self._show()

    def close(self, card_id: str) -> None:
        self._cards.pop(card_id, None)
        self._show()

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

    def _ordered(self) -> list[Waiting[Any]]:
        # As they came, so that a new card moves no other from under the pointer.
        return sorted(self._cards.values(), key=lambda card: card.state == "late")

    def _show(self) -> None:
        cards, before = self._ordered(), self._selected
        for card in cards:
            card.queue = cards
        after = self._cards.get(before.id) if before else None
        # Holds come last, so that a session with both kinds is marked as held.
        by_state = sorted(self.waiting, key=lambda card: card.state == "hold")
        self._shared.waiting = {card.session: card.state for card in by_state}
        self._list.display = len(cards) > 1
        self.fit(self._height)
        self._list.show(cards)
        counts = {"Waiting": len(self.waiting), "Timed out": len(cards) - len(self.waiting)}
        self._list.border_title = " · ".join(f"{name}: {n}" for name, n in counts.items() if n)
        self._select(after or next(iter(cards), None))

    def _select(self, card: Waiting[Any] | None) -> None:
        if (card and card.id) != (self._selected and self._selected.id):
            self.shown_at = time.monotonic()
        self._selected = card
        if card:
            self._list.select(self._list.items.index(card))
        self._view.show(card)
        self.empty_state.display = card is None
        self.post_message(self.SelectionChanged(card))


def _row(card: Waiting[Any], width: int) -> Content:
    request = marks.sign(card.state) + " " + card.line
    return columns(request, marks.line(card.project.rpartition("/")[2][:12], MUTED), width)
