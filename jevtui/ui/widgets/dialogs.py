"""The dashboard's dialogs. One about a card answers that card, whatever has come since."""

from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from jevtui.locations import Locations
from jevtui.protocol.messages import Answer, Card
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED

if TYPE_CHECKING:
    from jevtui.opencode.install import InstallPlan

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "cancel"),
        Binding("enter", "confirm", "confirm"),
    ]

    def __init__(self, title: str, confirms: str, result: Result | None, *body: Widget) -> None:
        super().__init__()
        self._heading, self._confirms, self._result, self._body = title, confirms, result, body

    def compose(self) -> ComposeResult:
        hints = [("enter", self._confirms), ("esc", "cancel")]
        with Vertical(id="dialog") as box:
            box.border_title = self._heading
            yield VerticalScroll(*self._body)
            yield Static(
                marks.key_hints(*hints if self._confirms else [("esc", "close")]), id="keys"
            )

    def action_confirm(self) -> None:
        self.dismiss(self._result)


class ReasonDialog(Dialog[Answer]):
    AUTO_FOCUS = "Input"

    def __init__(self, card: Card) -> None:
        subject = Static(marks.plain(elide(card.text, 200), "bold"))
        field = Input(placeholder="What should the agent do instead?")
        super().__init__("Deny with a reason", "deny", None, subject, field)
        self._id = card.verdict.id

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(Answer(id=self._id, choice="deny", reason=event.value.strip()))


class AlwaysDialog(Dialog[Answer]):
    def __init__(self, card: Card, locations: Locations) -> None:
        project = locations.abbreviate(card.verdict.project)
        config = locations.abbreviate(locations.config)
        rules = Content("\n").join(
            Content.assemble(
                ("allow ", "$text-success"),
                marks.plain(f"{rule.action} ", MUTED),
                marks.plain(rule.resource, "bold"),
            )
            for rule in card.always
        )
        super().__init__(
            "Always allow",
            "write and approve",
            Answer(id=card.verdict.id, choice="always"),
            Static(rules),
            Static(marks.plain(f"For {project} only.\nWritten to {config}", MUTED)),
        )


class InstallDialog(Dialog[bool]):
    def __init__(self, plan: "InstallPlan", locations: Locations) -> None:
        body = [Static(marks.plain(f"The plugin goes in\n{locations.abbreviate(plan.folder)}"))]
        if plan.change:
            note = (
                f"{locations.abbreviate(plan.change.path)} gets three rules, so that what jevtui "
                "cannot settle reaches you. A backup is kept."
            )
            body += [Static(marks.plain(note)), Static(marks.diff(plan.change.diff))]
        super().__init__("Install into OpenCode", "install", True, *body)


class TextDialog(Dialog[bool]):
    """Something to read, or with `confirms` something to agree to."""

    def __init__(self, title: str, text: Content, confirms: str = "") -> None:
        super().__init__(title, confirms, True, Static(text))


class ChoiceDialog(Dialog[str]):
    AUTO_FOCUS = "OptionList"

    def __init__(self, title: str, choices: list[str]) -> None:
        super().__init__(title, "choose", None, OptionList(*map(marks.line, choices), compact=True))
        self._choices = choices

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._choices[event.option_index])


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "dismiss", "close")]
    _EVERYWHERE = (
        ("1-6", "a tab; [ and ] step through them"),
        ("^p", "all commands"),
        ("T", "light or dark"),
        ("q", "quit; the guard stays on"),
    )
    _SIGNS = (
        ("allow", "ran"),
        ("ask", "asked, here and in OpenCode"),
        ("hold", "held: only jevtui can answer"),
        ("deny", "denied or failed"),
        ("late", "timed out; can be granted once"),
    )

    def __init__(self, tab: str, keys: list[tuple[str, str]]) -> None:
        signs = [marks.sign(effect) + f"{'':6}{meaning}" for effect, meaning in self._SIGNS]
        blocks = [
            [Content.assemble((f"{key:<7}", "bold $text-primary"), text) for key, text in group]
            for group in (keys, self._EVERYWHERE)
        ]
        texts = (Static(Content("\n").join(rows)) for rows in [*blocks, signs])
        super().__init__(f"Keys in {tab}", "", None, *texts)
