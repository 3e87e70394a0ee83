"""A list of any length that draws only its visible lines."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from jevtui.ui import marks
from jevtui.ui.keys import instant

Item = TypeVar("Item")
KEPT_LINES = 200
WHEEL_ROWS = 3


class Rows(ScrollView, Generic[Item], can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("down,j", "move(1)", "next", show=False),
        instant("up,k", "move(-1)", "previous", show=False),
        Binding("pagedown", "page(1)", "a page down", show=False),
        Binding("pageup", "page(-1)", "a page up", show=False),
        instant("home,g", "jump(-1)", "first", show=False),
        instant("end,G", "jump(1)", "last", show=False),
        Binding("enter", "choose", "open"),
    ]

    @dataclass
    class Moved(Message):
        rows: "Rows[Any]"

    @dataclass
    class Chosen(Message):
        rows: "Rows[Any]"

    @dataclass
    class Overran(Message):
        """The person has tried to go past the first row or the last, by this many."""

        rows: "Rows[Any]"
        step: int

    def __init__(
        self,
        draw: Callable[[Item, int], Content],
        key: Callable[[Item], Hashable | None],
        *,
        id: str | None = None,
        keeps_mark: bool = False,
    ) -> None:
        """`draw` gets the width. A row whose `key` is None cannot be selected.

        The selected row is marked while the list has the focus, or always with `keeps_mark`.
        """
        super().__init__(id=id)
        self._draw, self._key, self._keeps_mark = draw, key, keeps_mark
        self._strips: LRUCache[Hashable, Strip] = LRUCache(KEPT_LINES)
        self.items: Sequence[Item] = ()
        self._cursor = 0
        self._empty_text = ""

    @property
    def selected(self) -> Item | None:
        return self.items[self._cursor] if self.items else None

    @property
    def is_at_end(self) -> bool:
        return self._selectable(self._cursor + 1, 1) is None and self.is_vertical_scroll_end

    def show(self, items: Sequence[Item], empty: str = "", *, keep: bool = True) -> None:
        """Replace the rows. With `keep`, the selected one stays selected and where it is."""
        before, offset = self.selected, self._cursor - round(self.scroll_y)
        self.items, self._empty_text = items, empty
        self.virtual_size = Size(0, len(items))
        index = 0
        keep = keep and before is not None and self._key(before) is not None
        if keep and before is not None:
            key, nearest = self._key(before), min(self._cursor, len(items) - 1)
            index = next((i for i, item in enumerate(items) if self._key(item) == key), nearest)
        self._cursor = self._nearest(index, 1) or 0
        self._scroll(self._cursor - offset if keep else 0)
        self.post_message(self.Moved(self))
        self.refresh()

    def select(self, index: int, direction: int = 1) -> None:
        if (found := self._nearest(index, direction)) is not None:
            self.refresh_line(self._cursor)
            self._cursor = found
            # The lines that belong to a row stand around it: a heading above, a reason below.
            self.scroll_to_region(Region(0, found - 1, 1, 3), animate=False, immediate=True)
            self.post_message(self.Moved(self))
            self.refresh_line(found)

    def action_move(self, step: int) -> None:
        direction, wanted = 1 if step > 0 else -1, self._cursor + step
        reached = min(max(wanted, 0), len(self.items) - 1)
        if self._selectable(self._cursor + direction, direction) is None:
            reached = self._cursor
            self._scroll(round(self.scroll_y) + step)
        else:
            self.select(reached, direction)
        if reached != wanted:
            self.post_message(self.Overran(self, wanted - reached))

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 1, 1))

    def action_jump(self, direction: int) -> None:
        index = 0 if direction < 0 else len(self.items) - 1
        self.select(index, -direction)
        self._scroll(index)

    def action_choose(self) -> None:
        if self.items and self._key(self.items[self._cursor]) is not None:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := offset.y + round(self.scroll_y)) < len(self.items):
            self.select(index, -1)
            if event.chain > 1:
                self.action_choose()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self.action_move(WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default().stop()
        self.action_move(-WHEEL_ROWS)

    def watch_show_vertical_scrollbar(self, is_shown: bool) -> None:
        # Textual tells the bar of a scroll only while it is shown.
        if is_shown:
            self.vertical_scrollbar.position = self.scroll_y

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, width = y + round(self.scroll_y), self.scrollable_content_region.width
        line = self._line(
            index, width, index == self._cursor and (self.has_focus or self._keeps_mark)
        )
        # By what it shows, so that a reload, a scroll or a change of focus draws only what is new.
        style = self.visual_style
        key = (line.plain, *line.spans, width, style, self.app.theme)
        if (strip := self._strips.get(key)) is None:
            strips = Visual.to_strips(self, line, width, 1, style, pad=True)
            self._strips[key] = strip = (
                strips[0] if strips else Strip.blank(width, style.rich_style)
            )
        return strip

    def _line(self, index: int, width: int, is_cursor: bool) -> Content:
        line = Content("")
        if index < len(self.items):
            is_cursor &= self._key(self.items[index]) is not None
            # The bar marks the selection where there is no colour too.
            bar = Content.styled("▌", "$primary") if is_cursor else Content(" ")
            line = bar + self._draw(self.items[index], width - 2).truncate(
                width - 1, ellipsis=True, pad=True
            )
            line = line.stylize_before("on $primary 25%") if is_cursor else line
        elif not self.items:
            wrapped = marks.plain(self._empty_text, marks.MUTED).wrap(max(width - 2, 8))
            line = Content(" ") + wrapped[index] if index < len(wrapped) else line
        return line

    def _nearest(self, index: int, direction: int) -> int | None:
        found = self._selectable(index, direction)
        return self._selectable(index, -direction) if found is None else found

    def _selectable(self, start: int, step: int) -> int | None:
        while 0 <= start < len(self.items):
            if self._key(self.items[start]) is not None:
                return start
            start += step
        return None

    def _scroll(self, line: int) -> None:
        self.scroll_to(y=max(line, 0), animate=False, immediate=True, force=True)


class Sheet(Rows[Content]):
    """Lines to read: they scroll, and none is selected."""

    BINDINGS: ClassVar[list[BindingType]] = [
        instant("enter,space", "page(1)", "a page down", show=False)
    ]

    def __init__(self) -> None:
        super().__init__(lambda line, _: line, lambda _: None)

    def show(self, items: Sequence[Content], empty: str = "", *, keep: bool = True) -> None:
        top = round(self.scroll_y) if keep else 0
        super().show(items, empty)
        self._scroll(top)

    def reveal(self, line: int) -> None:
        """Scroll so that a line and those around it are in sight."""
        self.scroll_to_region(Region(0, line - 1, 1, 4), animate=False, immediate=True)


def columns(left: Content, right: Content, width: int) -> Content:
    """`right` at the right edge, and as much of `left` as fits."""
    return (
        left.truncate(max(width - right.cell_length - 1, 1), ellipsis=True, pad=True) + " " + right
    )
