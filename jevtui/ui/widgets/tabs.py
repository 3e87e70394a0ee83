"""The row of tabs."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from jevtui.ui import marks

TABS = ("Live", "Sessions", "Stats", "Tuning", "Cache", "Setup")
_ROOM_FOR_NUMBERS = 66


class Tabs(Widget):
    @dataclass
    class Clicked(Message):
        tab: str

    def __init__(self) -> None:
        super().__init__()
        self._current, self._waiting = TABS[0], 0

    def show(self, current: str, waiting: int) -> None:
        self._current, self._waiting = current, waiting
        self.refresh()

    def render(self) -> Content:
        return Content("").join(self._labels())

    def on_click(self, event: events.Click) -> None:
        end = 0
        for tab, label in zip(TABS, self._labels(), strict=True):
            end += label.cell_length
            if event.x < end:
                self.post_message(self.Clicked(tab))
                return

    def _labels(self) -> list[Content]:
        labels = []
        is_roomy = self.size.width >= _ROOM_FOR_NUMBERS
        for number, tab in enumerate(TABS, start=1):
            style = "bold underline $text-primary" if tab == self._current else marks.MUTED
            badge = f" ■{self._waiting}" if tab == TABS[0] and self._waiting else ""
            lead = f" {number} " if is_roomy else " "
            labels.append(
                Content.assemble(
                    (lead, marks.MUTED), (tab, style), (badge, "bold $text-accent"), " " * is_roomy
                )
            )
        return labels
