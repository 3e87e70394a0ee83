"""Text to read, which scrolls as the lists do."""

from typing import ClassVar

from textual.binding import BindingType
from textual.containers import VerticalScroll

from jevtui.ui.keys import instant


class Page(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("down,j", "scroll_down", "scroll down", show=False),
        instant("up,k", "scroll_up", "scroll up", show=False),
        instant("pagedown,space", "page_down", "a page down", show=False),
        instant("pageup,b", "page_up", "a page up", show=False),
    ]
