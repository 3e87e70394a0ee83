"""Live: what waits for the person first, then one timeline, and compact panes on the last day."""

from contextlib import suppress
from typing import Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.ledger.reading import Period
from jevtui.ledger.statistics import read_overview
from jevtui.opencode.sessions import Session, list_sessions, under_parents
from jevtui.projects import is_within, worktrees_of
from jevtui.protocol.messages import Trust, Verdict
from jevtui.ui import marks
from jevtui.ui.cards.waiting import Waiting
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.refresher import Refresher
from jevtui.ui.views.view import View
from jevtui.ui.widgets.panes import all_panes
from jevtui.ui.widgets.requests import Requests
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.session import session_line, session_title, state_of
from jevtui.ui.widgets.timeline import Timeline

KEPT_VERDICTS = 200
# The most rows that a pane has, in a narrow window and in a wide one.
NARROW_PANE_ROWS, WIDE_PANE_ROWS = 2, 5
# In a narrow window, the panes give way before the timeline gets shorter than this.
TIMELINE_ROWS = 8
# A burst of verdicts is drawn once, and after the card that it may bring.
BURST_SECONDS = 0.04
_NO_SESSION = "No session here yet. Start opencode in this folder."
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


class LiveView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "card('approve')", "approve; or answer a question", show=False),
        Binding("d", "card('deny')", "deny", show=False),
        Binding("r", "card('deny_with_reason')", "deny, and tell the agent why", show=False),
        Binding("A", "card('always')", "always allow; shows the rule", show=False),
        Binding("e", "card('answer_alike')", "answer every card like this one", show=False),
        Binding("o", "card('open')", "open its script or commits whole", show=False),
        Binding("v", "card('reveal')", "run it with its secrets shown", show=False),
        Binding("t", "trust", "trust the project", show=False),
        Binding("tab", "next_pane", "next pane"),
        Binding("w", "widen", "widen", tooltip="all projects, or this one"),
        Binding("u", "undo", "undo a call, or a new rule", show=False),
        Binding("x", "mark_wrong", "mark the chosen verdict wrong", show=False),
    ]
    FILTER_HINT = "Filter, such as denied, held or failed"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.requests = Requests(context)
        self._verdicts: dict[str, Verdict] = {}
        self._is_wide = False
        self._followed: str | None = None
        self._card: Waiting[Any] | None = None
        self._is_redraw_due = False
        self._timeline = Timeline(context)
        self._agents: Rows[Session] = Rows(
            lambda session, width: session_line(session, context, width),
            lambda each: each.id,
            id="agents",
        )
        self._panes = all_panes()
        self._panes_refresher = Refresher(self, self._load_panes)

    @property
    def main(self) -> Widget:
        return self.requests

    @property
    def shown_at(self) -> float:
        return max(super().shown_at, self.requests.shown_at)

    def body(self) -> ComposeResult:
        self._agents.border_title, self._timeline.border_title = "Agents", "Timeline"
        self._agents.display = False
        yield Container(self.requests, self._timeline, self._agents, *self._panes)

    def on_mount(self) -> None:
        self.watch(self.requests, "virtual_size", self._fit_panes, init=False)

    def on_resize(self) -> None:
        self.requests.fit(self.size.height)
        self._fit_panes()

    def activate(self) -> None:
        self._show_timeline()
        self._timeline.read_news()
        self._panes_refresher.refresh_soon()
        super().activate()

    def replace_verdicts(self, verdicts: list[Verdict]) -> None:
        self._verdicts = {verdict.id: verdict for verdict in verdicts}
        self._show_timeline()
        self._panes_refresher.refresh_soon()

    def add_verdict(self, verdict: Verdict) -> None:
        self._verdicts[verdict.id] = verdict
        if len(self._verdicts) > KEPT_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]
        if self.display and not self._is_redraw_due:
            self._is_redraw_due = True
            self.set_timer(BURST_SECONDS, self._show_timeline)

    def explain_emptiness(self, *, is_installed: bool, is_trusted: bool) -> None:
        idle = Content.assemble(("Nothing is waiting.", "bold"), (" Requests appear here.", MUTED))
        if not is_trusted:
            offer = " its tests, builds and local git then run unasked."
            idle += (
                Content("\n\n")
                + marks.key_hints(("t", "trust this project:"))
                + Content.styled(offer, MUTED)
            )
        self.requests.empty_state.update(idle if is_installed else _WELCOME)

    def storage_changed(self) -> None:
        self._timeline.read_news()
        self.reload_soon()

    def ledger_changed(self) -> None:
        self._timeline.read_news()
        self._panes_refresher.refresh_soon()
        self.reload_soon()

    def filter_changed(self) -> None:
        self._show_timeline()

    def focus_results(self) -> None:
        (self._timeline if self.search else self.main).focus()

    @property
    def _here(self) -> str | None:
        return None if self._is_wide else self.shared.project

    async def load(self) -> None:
        try:
            sessions = await self._sessions()
        except JevtuiError:
            self._timeline.open(None, empty=_NO_SESSION)
            if self.shared.database.exists():
                raise
        else:
            self._show_sessions(sessions)

    async def _load_panes(self) -> None:
        ledger, period = self.shared.locations.ledger, Period(self._here, 1)
        # The dashboard's banner reports the ledger's trouble.
        with suppress(JevtuiError):
            statistics = await read_overview(ledger, period)
            for pane in self._panes:
                await pane.load(ledger, period, statistics)
        self._fit_panes()

    async def _sessions(self) -> list[Session]:
        """The latest here, and those that wait wherever they are."""
        sessions = await self._sessions_of(self._here)
        cards = [*self.requests.waiting, *filter(None, [self._card])]
        missing = {card.session for card in cards} - {each.id for each in sessions}
        for project in {card.project for card in cards if card.session in missing}:
            found = [each for each in await self._sessions_of(project) if each.id in missing]
            sessions += found
            missing -= {each.id for each in found}
        return sessions

    async def _sessions_of(self, project: str | None) -> list[Session]:
        folders = [project, *worktrees_of(project)] if project else [None]
        found = {
            session.id: session
            for folder in folders
            for session in await list_sessions(self.shared.database, directory=folder, limit=20)
        }
        return sorted(found.values(), key=lambda session: session.updated, reverse=True)

    def _show_timeline(self) -> None:
        self._is_redraw_due, here = False, self._here or "/"
        latest = [each for each in self._verdicts.values() if is_within(each.project, here)]
        self._timeline.show_latest(latest, self.search)

    def _show_sessions(self, sessions: list[Session]) -> None:
        active = [each for each in sessions if state_of(each, self.shared) != "idle"]
        # One agent is named by the timeline's title already.
        self._agents.show(under_parents(active) if len(active) > 1 else [])
        self._fit_panes()
        wanted = (self._card and self._card.session) or self._followed or self._latest(sessions)
        followed = next((each for each in sessions if each.id == wanted), None)
        subagents = {each.id for each in sessions if wanted and each.parent == wanted}
        if subagents != self._timeline.subagents:
            self._timeline.subagents = subagents
            self._show_timeline()
        self._timeline.open(followed, empty=_NO_SESSION)
        title = f"Timeline · {session_title(followed)}" if followed else "Timeline"
        self._timeline.border_title = marks.line(title)

    def _latest(self, sessions: list[Session]) -> str | None:
        """Being marked as working counts for nothing: a session that was killed stays so."""
        roots = [each.id for each in sessions if not each.parent]
        waiting = [each for each in sessions if each.id in self.shared.waiting]
        named = (each.parent or each.id for each in waiting + sessions)
        return next((session for session in named if session in roots), None)

    def _fit_panes(self) -> None:
        """Each pane that has rows gets one, in order, and then more while there is room."""
        is_beside = self.screen.has_class("-wide")
        room = self.size.height - self.requests.outer_size.height
        room -= 0 if is_beside else TIMELINE_ROWS
        panes: list[Rows[Any]] = [*self._panes, self._agents]
        heights = dict.fromkeys(panes, 0)
        for rows in range(1, 1 + (WIDE_PANE_ROWS if is_beside else NARROW_PANE_ROWS)):
            for pane in panes:
                # The first row brings the title with it.
                more = rows + 1 - heights[pane]
                if len(pane.items) >= rows and more <= room:
                    heights[pane], room = rows + 1, room - more
        for pane, height in heights.items():
            if pane.has_focus and not height:
                self.requests.focus()
            pane.display, pane.styles.height = bool(height), height

    def action_card(self, action: str) -> None:
        if card := self.requests.selected:
            self._act_on(card, action)

    @work(group="dialog")
    async def _act_on(self, card: Waiting[Any], action: str) -> None:
        with self.complaining():
            await card.act(action, self.app)

    def action_trust(self) -> None:
        card = self.requests.selected
        self._trust(card.project if card else self.shared.project)

    def action_next_pane(self) -> None:
        everything = (self.requests, self._timeline, self._agents, *self._panes)
        panes = [each for each in everything if each.display and each.can_focus]
        current = next((index for index, each in enumerate(panes) if each.has_focus), 0)
        panes[(current + 1) % len(panes)].focus()

    def action_widen(self) -> None:
        self._is_wide, self._followed = not self._is_wide, None
        self._show_timeline()
        self._panes_refresher.refresh_soon()
        self.reload()

    def action_mark_wrong(self) -> None:
        line = self._timeline.selected if self._timeline.has_focus else None
        self.mark_wrong(line and line.verdict)

    @work(exclusive=True, group="dialog")
    async def action_undo(self) -> None:
        from jevtui.protocol.changes import ChangeChoice
        from jevtui.ui.undoing import offer_undo

        line = self._timeline.selected if self._timeline.has_focus else None
        with self.complaining():
            if line and line.verdict and line.verdict.call:
                choice = ChangeChoice(session=line.verdict.session, call=line.verdict.call)
                await offer_undo(self.app, self.shared, choice)
            elif rules := await self.shared.call("rules.undo"):
                self.tell("\n".join(["Taken back:", *(rule["resource"] for rule in rules)]))
            else:
                raise JevtuiError("Choose a call first: press tab, then the arrows.")

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.rows is self._agents and (session := self._agents.selected):
            self._followed = None if session.id == self._followed else session.id
            self._card = None
            self.reload()
        elif isinstance(event.rows.selected, Verdict):
            self.inspect(event.rows.selected)

    def on_requests_selection_changed(self, event: Requests.SelectionChanged) -> None:
        self._card = event.card
        # After the card is on the screen, which is what the person waits for.
        self.call_after_refresh(self.reload_soon)

    @work
    async def _trust(self, project: str) -> None:
        with self.complaining():
            await self.shared.call("project.trust", Trust(project=project))
            self.tell(f"Trusted {self.shared.locations.abbreviate(project)}\nSetup can undo that.")
