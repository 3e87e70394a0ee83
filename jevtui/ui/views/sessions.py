"""Sessions: everything in OpenCode's storage. It needs no plugin."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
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

# The list is long and changes little; the open transcript is read at once.
LIST_REFRESH_SECONDS = 1.0
# Lets the cursor move before the transcript beside it is read.
PREVIEW_SECONDS = 0.06


class SessionsView(View):
    FILTER_HINT = "Search titles and folders, or the open session"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._sessions: list[Session] = []
        self._list: Rows[Session] = Rows(
            lambda session, width: session_line(session, context, width), lambda s: s.id, id="list"
        )
        self._transcript = Transcript(context)
        self._list_search = ""
        self._is_list_due = False

    @property
    def main(self) -> Widget:
        return self._transcript if self.has_class("-open") else self._list

    def body(self) -> ComposeResult:
        yield Container(self._list, self._transcript, classes="split")

    async def load(self) -> None:
        self._is_list_due = False
        try:
            self._sessions = await list_sessions(self.shared.database)
        except JevtuiError as error:
            self._list.show([], str(error))
            self._transcript.open(None)
            return
        self._show_list(keep=True)

    def storage_changed(self) -> None:
        self._show_transcript()
        if not self._is_list_due:
            self._is_list_due = True
            self.set_timer(LIST_REFRESH_SECONDS if self._sessions else 0.01, self.reload_soon)

    def ledger_changed(self) -> None:
        self._list.refresh()
        self._show_transcript()

    def filter_changed(self) -> None:
        if self.has_class("-open"):
            self._show_transcript()
        elif self.search != self._list_search:
            self._list_search = self.search
            self._show_list(keep=False)

    def action_back(self) -> None:
        if self.has_class("-open") and not self.search:
            self.remove_class("-open")
            self.set_search(self._list_search)
            self._list.focus()
            self._show_caption()
        else:
            super().action_back()

    def on_rows_chosen(self) -> None:
        self.add_class("-open")
        self.set_search("")
        self._transcript.focus()
        self._show_caption()
        self._show_transcript()

    def on_rows_moved(self, event: Rows.Moved) -> None:
        if event.rows is self._list:
            self.set_timer(PREVIEW_SECONDS, self._show_transcript)

    def _show_list(self, *, keep: bool) -> None:
        found = matching(self._sessions, self._list_search) if self._list_search else self._sessions
        empty = "No session matches." if self._list_search else "No sessions yet. Start opencode."
        self._list.show(under_parents(found), empty, keep=keep)
        self._show_caption()

    def _show_caption(self) -> None:
        hints = [("enter", "open")]
        text = counted(len(self._list.items), "session")
        if self.has_class("-open") and (session := self._list.selected):
            hints = [("enter", "unfold"), ("esc", "back")]
            text = f"{compact(session.tokens)} tokens, ${session.cost:.2f}"
        self.caption.update(Content.styled(f"{text}  ", MUTED) + marks.key_hints(*hints))

    def _show_transcript(self) -> None:
        session = self._list.selected
        self._transcript.open(
            session.id if session else None, self.search if self.has_class("-open") else ""
        )
        title = " · ".join(filter(None, [session_title(session), session.model])) if session else ""
        self._transcript.border_title = marks.line(title)
