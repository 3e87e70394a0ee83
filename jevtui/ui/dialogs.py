"""The dashboard's dialogs. One about a card answers that card, whatever has come since."""

from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from jevtui.locations import Locations
from jevtui.protocol.messages import Answer, Card
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED

if TYPE_CHECKING:
    from jevtui.opencode.install import InstallPlan

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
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


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "dismiss", "close")]
    _KEYS = (
        ("a", "approve, or grant a timed-out hold"),
        ("d", "deny"),
        ("r", "deny with a reason for the agent"),
        ("A", "always allow; shows the rule first"),
        ("t", "trust the project"),
        ("↑ ↓", "choose a request (also k, j)"),
        ("space", "scroll the card (b scrolls back)"),
        ("q", "quit; the guard stays on"),
    )
    _SIGNS = (
        ("allow", "ran"),
        ("ask", "asked, here and in OpenCode"),
        ("hold", "held: only jevtui can answer"),
        ("deny", "denied"),
        ("late", "timed out; can be granted once"),
    )

    def __init__(self) -> None:
        keys = (Content.assemble((f"{key:<6}", "bold $text-primary"), t) for key, t in self._KEYS)
        signs = (Content.assemble(marks.sign(effect), "     ", t) for effect, t in self._SIGNS)
        blocks = (Static(Content("\n").join(rows)) for rows in (keys, signs))
        super().__init__("Keys and signs", "", None, *blocks)
