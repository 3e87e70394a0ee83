"""The dialogs that several views use."""

import time
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList, Static

from jevtui.ui import marks
from jevtui.ui.keys import instant
from jevtui.ui.widgets.page import Page
from jevtui.ui.widgets.tabs import TABS

Result = TypeVar("Result")
# As the style sheet has them: the widest dialog, and its borders, padding and scroll bar.
_WIDEST, _FRAME = 76, 5


def text_width(app: App[Any]) -> int:
    return min(app.size.width, _WIDEST) - _FRAME


class Dialog(ModalScreen[Result | None]):
    AUTO_FOCUS = "Page"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "cancel"),
        Binding("enter", "confirm", "confirm"),
    ]

    def __init__(self, title: str, confirms: str, result: Result | None, *body: Widget) -> None:
        super().__init__()
        self._heading, self._confirms, self._result, self._body = title, confirms, result, body
        self._hints = Static(id="keys")
        self.shown_at = time.monotonic()

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = marks.line(self._heading)
            yield Page(*self._body)
            self.show_remark("")
            yield self._hints

    def show_remark(self, text: str) -> None:
        """In place of the keys, until an empty text takes it away."""
        hints = marks.key_hints(*self.hints(), width=text_width(self.app))
        self._hints.update(marks.remark(text) if text else hints)

    def hints(self) -> list[tuple[str, str]]:
        return (
            [("enter", self._confirms), ("esc", "cancel")] if self._confirms else [("esc", "close")]
        )

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        # A second key can arrive before the dialog is gone, and must not close what is under it.
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()

    def action_confirm(self) -> None:
        self.dismiss(self._result)


class TextDialog(Dialog[bool]):
    """Something to read, or with `confirms` something to agree to."""

    def __init__(self, title: str, text: Content, confirms: str = "") -> None:
        super().__init__(title, confirms, True, Static(text))


class ConfirmDialog(Dialog[bool]):
    """For what is hard to take back. Only `y` agrees, since enter also ends a typed line."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes"),
        Binding("n", "dismiss", "no"),
    ]

    def __init__(self, title: str, text: Content, confirms: str) -> None:
        super().__init__(title, confirms, None, Static(text))

    def hints(self) -> list[tuple[str, str]]:
        return [("y", self._confirms), ("esc", "cancel")]

    def action_confirm(self) -> None:
        self.app.bell()


class KeysDialog(Dialog[str]):
    """Something to read, with keys that act on it. The result is the key that was pressed."""

    def __init__(self, title: str, text: Content, keys: dict[str, str]) -> None:
        super().__init__(title, "", None, Static(text))
        self._keys = keys

    def hints(self) -> list[tuple[str, str]]:
        return [*self._keys.items(), *super().hints()]

    def on_key(self, event: events.Key) -> None:
        if event.key in self._keys:
            event.stop()
            self.dismiss(event.key)


class Options(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("j", "cursor_down", "next", show=False),
        instant("k", "cursor_up", "previous", show=False),
    ]

    def __init__(self, *prompts: Content) -> None:
        super().__init__(*prompts, compact=True)


class ChoiceDialog(Dialog[str]):
    AUTO_FOCUS = "OptionList"

    def __init__(self, title: str, choices: list[str]) -> None:
        super().__init__(title, "choose", None, Options(*map(marks.line, choices)))
        self._choices = choices

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._choices[event.option_index])


class Palette(CommandPalette):
    # Textual's own paging raises KeyError while the list is empty.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "command_list('first')", "first", show=False),
        Binding("pagedown", "command_list('last')", "last", show=False),
    ]


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [instant("question_mark,q", "dismiss", "close")]
    _EVERYWHERE = (
        (f"1-{len(TABS)}", "a tab; [ and ] step through"),
        ("^p", "all commands"),
        ("T", "light or dark"),
        ("q", "quit; the guard stays on"),
    )
    _SIGNS = (
        (marks.sign("allow"), "ran"),
        (marks.sign("ask"), "asked, here and in OpenCode"),
        (marks.sign("hold"), "held: only jevtui can answer"),
        (marks.sign("deny"), "denied or withheld"),
        (marks.sign("late"), "timed out; can be granted once"),
        (marks.WARNING, "failed, or passed with a warning"),
        (marks.SWITCH, "the model was switched"),
    )

    def __init__(self, tab: str, keys: list[tuple[str, str]]) -> None:
        signs = [sign + f"{'':8}{meaning}" for sign, meaning in self._SIGNS]
        blocks = [
            [Content.assemble((f"{key:<9}", "bold $text-primary"), text) for key, text in group]
            for group in (keys, self._EVERYWHERE)
        ]
        texts = (Static(Content("\n").join(rows)) for rows in [*blocks, signs])
        super().__init__(f"Keys in {tab}", "", None, *texts)
