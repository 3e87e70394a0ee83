"""The row of tabs."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from jevtui.text import elide
from jevtui.ui import marks

# A tab named Foo is the class `FooView` in `views/foo.py`. Nothing else has to know of it.
TABS = ("Live", "Sessions", "Stats", "Tuning", "Cache", "Setup", "Changes")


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
        """With their numbers if there is room, and cut short if even the names do not fit."""
        choices = [self._styled(is_roomy=True)]
        choices += [self._styled(), self._styled(is_tight=True)]
        choices += [self._styled(longest=longest) for longest in range(max(map(len, TABS)), 2, -1)]
        fitting = (each for each in choices if sum(map(len, each)) <= self.size.width)
        return next(fitting, choices[-1])

    def _styled(
        self, *, is_roomy: bool = False, is_tight: bool = False, longest: int | None = None
    ) -> list[Content]:
        labels = []
        for number, tab in enumerate(TABS, start=1):
            style = "bold underline $text-primary" if tab == self._current else marks.MUTED
            badge = f" ●{self._waiting}" if tab == TABS[0] and self._waiting else ""
            name = tab if tab == self._current or longest is None else elide(tab, longest)
            lead = f" {number} " if is_roomy else " "
            if is_tight and tab == TABS[0]:
                lead, badge = "", badge.strip()
            labels.append(
                Content.assemble(
                    (lead, marks.MUTED),
                    (name, style),
                    (badge, "bold $text-accent"),
                    " " if is_roomy else "",
                )
            )
        return labels
