"""The Live view: what waits for the person first, then what has been decided and done."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content

from jevtui.locations import Locations
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.requests import Requests
from jevtui.ui.tail import SessionTail
from jevtui.ui.verdicts import VerdictFeed

_WELCOME = Content.assemble(
    ("jevtui guards the OpenCode agent.\n\n", "bold"),
    marks.sign("allow"),
    " What is safe just runs.\n",
    marks.sign("hold"),
    " What is dangerous stops here.\n",
    marks.sign("ask"),
    " The rest is yours, in one key.\n\n",
    "It is not installed in OpenCode yet, so nothing is guarded.\n\n",
    marks.key_hints(("i", "see what changes, and install")),
)


class LiveView(Container):
    def __init__(self, locations: Locations, directory: Path, database: Path) -> None:
        super().__init__()
        self.requests = Requests(locations)
        self.verdicts = VerdictFeed()
        self._tail = SessionTail(database, directory)

    def compose(self) -> ComposeResult:
        yield self.requests
        yield Vertical(self.verdicts, self._tail, id="history")

    def on_resize(self) -> None:
        self.requests.fit(self.size.height)

    def explain_emptiness(self, *, is_installed: bool, is_trusted: bool) -> None:
        idle = Content.assemble(
            ("Nothing is waiting.\n", "bold"),
            ("What needs your answer appears here.", MUTED),
            "" if is_trusted else "\n\n",
            "" if is_trusted else marks.key_hints(("t", "trust this project:")),
            ("" if is_trusted else " its tests, builds and local git then run unasked.", MUTED),
        )
        self.requests.empty_state.update(idle if is_installed else _WELCOME)

    def on_requests_selection_changed(self, event: Requests.SelectionChanged) -> None:
        self._tail.follow(event.card.verdict.session if event.card else None)
