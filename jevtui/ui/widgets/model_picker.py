"""A dialog that picks one or several of OpenCode's models, which may number hundreds."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.dialogs import Dialog, Options


class ModelPicker(Dialog[list[str]]):
    """With `ticked`, any number are picked. Without it, one is."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = "ModelPicker #dialog Options { max-height: 12; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", "next", priority=True),
        Binding("up", "move(-1)", "previous", priority=True),
        Binding("tab", "tick", "tick", priority=True),
    ]

    def __init__(
        self, title: str, about: str, models: list[str], ticked: list[str] | None = None
    ) -> None:
        self._takes_several, self._ticked = ticked is not None, list(ticked or ())
        self._models = self._shown = list(dict.fromkeys([*self._ticked, *models]))
        self._list = Options(*map(self._line, self._shown))
        self._list.can_focus = False
        field = Input(placeholder="Type to filter", compact=True)
        super().__init__(title, "choose", None, Static(marks.plain(about)), field, self._list)

    def hints(self) -> list[tuple[str, str]]:
        if self._takes_several:
            return [("tab", "tick"), ("enter", f"save {len(self._ticked)}"), ("esc", "cancel")]
        return super().hints()

    def on_input_changed(self, event: Input.Changed) -> None:
        words = event.value.lower().split()
        self._shown = [name for name in self._models if all(w in name.lower() for w in words)]
        self._list.set_options(map(self._line, self._shown))
        self._list.highlighted = 0 if self._shown else None

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._list.highlighted = event.option_index
        self.action_tick() if self._takes_several else self.action_confirm()

    def action_move(self, step: int) -> None:
        if self._shown:
            self._list.highlighted = ((self._list.highlighted or 0) + step) % len(self._shown)

    def action_tick(self) -> None:
        if self._takes_several and (place := self._list.highlighted) is not None:
            if (name := self._shown[place]) in self._ticked:
                self._ticked.remove(name)
            else:
                self._ticked.append(name)
            self._list.replace_option_prompt_at_index(place, self._line(name))
            self.show_remark("")

    def action_confirm(self) -> None:
        if self._takes_several:
            self.dismiss(self._ticked)
        elif self._list.highlighted is not None:
            self.dismiss([self._shown[self._list.highlighted]])

    def _line(self, name: str) -> Content:
        if not self._takes_several:
            return marks.line(name)
        box = ("● ", "$text-success") if name in self._ticked else ("○ ", MUTED)
        return Content.assemble(box, marks.line(name))
