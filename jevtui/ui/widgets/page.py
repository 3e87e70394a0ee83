"""Text to read, which scrolls as the lists do."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll


class Page(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "scroll_down", "scroll down", show=False),
        Binding("up,k", "scroll_up", "scroll up", show=False),
        Binding("pagedown,space", "page_down", "a page down", show=False),
        Binding("pageup,b", "page_up", "a page up", show=False),
    ]
