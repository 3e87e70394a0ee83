"""Denies a request with a reason. It answers its own card, whatever has come since."""

from textual.widgets import Input, Static

from jevtui.protocol.messages import Answer, Card
from jevtui.text import elide
from jevtui.ui import marks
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
