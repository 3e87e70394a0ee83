"""Sessions: everything in OpenCode's storage. It needs no plugin."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.timer import Timer
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.opencode.sessions import Session, list_sessions, matching, under_parents
from jevtui.text import compact, counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.session import session_line, session_title
from jevtui.ui.widgets.transcript import Transcript

# Lets the cursor move before the transcript beside it is read.
PREVIEW_SECONDS = 0.05


class SessionsView(View):
    FILTER_HINT = "Search titles and folders, or the open session"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._sessions: list[Session] = []
        self._list: Rows[Session] = Rows(
            lambda session, width: session_line(session, context, width),
            lambda session: session.id,
            id="list",
            keeps_mark=True,
        )
        self._transcript = Transcript(context)
        self._list_search = ""
        self._preview: Timer | None = None

    @property
    def _is_open(self) -> bool:
        return self.has_class("-open")

    @property
    def main(self) -> Widget:
        return self._transcript if self._is_open else self._list

    @property
    def can_go_back(self) -> bool:
        return self._is_open or super().can_go_back

    def body(self) -> ComposeResult:
        self._list.border_title = "Sessions"
        yield Container(self._list, self._transcript, classes="split")

    async def load(self) -> None:
        try:
            self._sessions = await list_sessions(self.shared.database)
        except JevtuiError as error:
            self._sessions = []
            self._list.show([], str(error))
            self._transcript.open(None, empty=str(error) if self._is_open else "")
            return
        self._show_list(keep=True)

    def storage_changed(self) -> None:
        self._transcript.read_news()
        self.reload_lazily()

    def ledger_changed(self) -> None:
        self._list.refresh()
        self._transcript.read_news()

    def activate(self) -> None:
        self._transcript.read_news()
        super().activate()

    def filter_changed(self) -> None:
        if self._is_open:
            self._show_transcript()
        elif self.search != self._list_search:
            self._list_search = self.search
            self._show_list(keep=False)

    def action_back(self) -> None:
        if self._is_open and not self.search:
            self._set_open(is_open=False)
        else:
            super().action_back()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_transcript)

    def on_descendant_focus(self) -> None:
        # Side by side, a click or the tab key also moves between the two.
        focused = self.screen.focused
        if focused in (self._list, self._transcript) and focused is not self.main:
            self._set_open(is_open=focused is self._transcript)

    def on_rows_chosen(self) -> None:
        self._set_open(is_open=True)

    def on_rows_moved(self, event: Rows.Moved) -> None:
        if event.rows is self._list:
            if self._preview:
                self._preview.stop()
            self._preview = self.set_timer(PREVIEW_SECONDS, self._show_transcript)

    def _set_open(self, *, is_open: bool) -> None:
        self.set_class(is_open, "-open")
        self.set_search("" if is_open else self._list_search)
        self.main.focus()
        self._show_transcript()

    def _show_list(self, *, keep: bool) -> None:
        found = matching(self._sessions, self._list_search) if self._list_search else self._sessions
        empty = "No session matches." if self._list_search else "No sessions yet. Start opencode."
        self._list.show(under_parents(found), empty, keep=keep)
        among = f"{len(found):,} of " if self._list_search else ""
        self._list.border_title = among + counted(len(self._sessions), "session")

    def _show_transcript(self) -> None:
        session, facts = self._list.selected, []
        if session and (self._is_open or self.screen.has_class("-wide")):
            self._transcript.open(session, self.search if self._is_open else "")
            self._transcript.border_title = marks.line(session_title(session))
            usage = f"{compact(session.tokens)} tokens · ${session.cost:.2f}"
            facts = [self.shared.locations.abbreviate(session.directory), session.model, usage]
        elif self._sessions:
            self._transcript.open(None)
            self._transcript.border_title = ""
        self.caption.show(marks.line(" · ".join(filter(None, facts)), MUTED))
