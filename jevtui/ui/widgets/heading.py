"""The top row: the project, whether it is trusted, and whether there is a judge."""

from pathlib import Path

from textual.content import Content
from textual.widgets import Static

from jevtui.protocol.messages import Status
from jevtui.ui import marks
from jevtui.ui.marks import MUTED


class Heading(Static):
    def __init__(self, project: str, note: str) -> None:
        """A note takes the judge's place."""
        super().__init__(id="heading")
        self._project, self._note = Path(project).name or "/", note

    def show(self, status: Status | None) -> None:
        facts = ["connecting"]
        if status:
            facts = ["trusted" if status.trusted else "untrusted"]
            if not self._note:
                facts.append("judge on" if status.judge else "no judge")
        self.update(
            Content.assemble(
                ("jevtui ", "bold $text-primary"),
                marks.line(self._project, "bold"),
                (f" · {' · '.join(facts)}", MUTED),
                (f" · {self._note}" if self._note else "", "$text-warning"),
            )
        )
