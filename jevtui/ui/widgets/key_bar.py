"""The bottom row: the keys that work now, as many as fit, and always the way to the help."""

from textual.content import Content
from textual.widget import Widget

from jevtui.ui import marks

_GAP = "  "


class KeyBar(Widget):
    ALLOW_SELECT = False

    _remark = ""

    def show_remark(self, text: str) -> None:
        """In place of the keys, until an empty text takes it away."""
        self._remark = text
        self.refresh()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        if self._remark:
            return marks.remark(self._remark)
        # The nearest widget's keys come first, then the filter, which every view has.
        active = sorted(
            (each for each in self.screen.active_bindings.values() if each.binding.show),
            key=lambda each: (each.node is self.app, each.binding.action == "filter"),
        )
        hints = {
            each.action: marks.key_hint(self.app.get_key_display(each), each.description, each.key)
            for _, each, *_ in active
        }
        last = hints.pop("help", Content(""))
        room, line = self.size.width - len(last), Content("")
        for hint in hints.values():
            if len(line) + len(hint) + len(_GAP) > room:
                break
            line += hint + _GAP
        return line.truncate(max(room, 0), pad=True) + last
