"""The frame of the selected card: its title and deadline, a body that scrolls, and its keys."""

import time
from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.cards.waiting import Waiting


class CardView(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._card: Waiting[Any] | None = None
        self._shown_keys: list[tuple[str, str]] = []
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

    def show(self, card: Waiting[Any] | None) -> None:
        # A card's keys can depend on the other cards.
        keys = card.keys if card else []
        if card is self._card and keys == self._shown_keys:
            return
        self._shown_keys = keys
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
        words = [card.title]
        if deadline := card.source.deadline:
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
        self._keys.update(marks.key_hints(*self._card.keys, width=outer - 4))
        self._body.update(Content("\n\n").join(self._card.blocks(outer - 5)))

    def _schedule_hidden_mark(self) -> None:
        self.call_after_refresh(self._mark_hidden_lines)

    def _mark_hidden_lines(self) -> None:
        above = round(self.scroller.scroll_y)
        below = self.scroller.max_scroll_y - above
        hidden = f"↓ {counted(below, 'more line')}: space" if below else ""
        self.border_subtitle = hidden or (f"↑ {counted(above, 'line')} above: b" if above else "")
