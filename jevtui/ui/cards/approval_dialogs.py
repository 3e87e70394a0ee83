"""The dialogs that answer a request. Each answers its own card, whatever has come since."""

from textual.content import Content
from textual.widgets import Input, Static

from jevtui.locations import Locations
from jevtui.protocol.messages import Answer, Card
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.dialogs import Dialog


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
