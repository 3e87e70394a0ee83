"""Live: what waits for the person first, then who is working, and what was decided and done."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.ledger.reading import Period, count_effects
from jevtui.opencode.sessions import Session, list_sessions
from jevtui.protocol.messages import Trust, Verdict
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.requests import Requests
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.session import session_line, session_title, state_of
from jevtui.ui.widgets.transcript import Transcript
from jevtui.ui.widgets.verdict import verdict_in_full, verdict_line, why

KEPT_VERDICTS = 200
AGENTS_SHOWN = 4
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
        Binding(
            "a", "card(\"answer('approve')\")", "approve, or grant a timed-out hold", show=False
        ),
        Binding("d", "card(\"answer('deny')\")", "deny", show=False),
        Binding("r", "card('deny_with_reason')", "deny with a reason for the agent", show=False),
        Binding("A", "card('always')", "always allow; shows the rule first", show=False),
        Binding("t", "card('trust')", "trust the project", show=False),
        Binding("tab", "app.focus_next", "lists"),
        Binding("x", "mark_wrong", "mark the chosen verdict wrong", show=False),
        Binding("w", "widen", "widen"),
    ]
    FILTER_HINT = "Filter the verdicts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.requests = Requests(context.locations)
        self._verdicts: dict[str, Verdict] = {}
        self._is_wide = False
        self._followed: str | None = None
        self._card_session: str | None = None
        # A denial's second line is its reason.
        self._feed: Rows[tuple[Verdict, bool]] = Rows(
            lambda row, _: _feed_line(*row), lambda row: None if row[1] else row[0].id, id="feed"
        )
        self._agents: Rows[Session] = Rows(
            lambda session, width: session_line(session, context, width),
            lambda s: s.id,
            id="agents",
        )
        self._tail = Transcript(context)
        self._stage = Container(
            self.requests, Vertical(self._agents, self._feed, self._tail, id="history"), id="stage"
        )

    @property
    def main(self) -> Widget:
        return self.requests

    def body(self) -> ComposeResult:
        self._agents.border_title, self._feed.border_title = "Agents", "Verdicts"
        self._agents.display = False
        yield self._stage

    def on_resize(self) -> None:
        self.requests.fit(self.size.height - 1)

    def replace_verdicts(self, verdicts: list[Verdict]) -> None:
        self._verdicts = {verdict.id: verdict for verdict in verdicts}
        self.ledger_changed()

    def add_verdict(self, verdict: Verdict) -> None:
        self._verdicts[verdict.id] = verdict
        if len(self._verdicts) > KEPT_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]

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
        self.reload_soon()

    def ledger_changed(self) -> None:
        self.reload_soon()

    async def load(self) -> None:
        here = None if self._is_wide else str(self.shared.directory)
        self._show_feed(here)
        try:
            sessions = await list_sessions(self.shared.database, directory=here, limit=20)
        except JevtuiError as error:
            self._tail.open(
                None, empty=str(error) if self.shared.database.exists() else _NO_SESSION
            )
        else:
            self._show_agents(sessions)
        counts = await count_effects(self.shared.locations.ledger, Period(here, 1))
        self.caption.update(_glance(counts, is_wide=self._is_wide))

    def _show_feed(self, here: str | None) -> None:
        rows = [
            (verdict, is_reason)
            for verdict in reversed(self._verdicts.values())
            if (here is None or f"{verdict.project}/".startswith(f"{here}/"))
            and self.search.lower() in f"{verdict.effect} {verdict.by} {verdict.subject}".lower()
            for is_reason in (False, True)[: 1 + (verdict.effect == "deny")]
        ]
        empty = "None matches." if self.search else "None yet."
        self._feed.show(rows, empty, keep=self._feed.has_focus)

    def _show_agents(self, sessions: list[Session]) -> None:
        active = [each for each in sessions if state_of(each, self.shared) != "idle"]
        shown = (active + [each for each in sessions if each not in active])[: max(len(active), 2)]
        self._agents.show(shown)
        self._agents.display = bool(shown)
        self._agents.styles.height = min(len(shown), AGENTS_SHOWN) + 1
        latest = next((each.id for each in active + sessions if not each.parent), None)
        followed = self._card_session or self._followed or latest
        self._tail.open(followed, empty=_NO_SESSION)
        title = next((session_title(each) for each in sessions if each.id == followed), "")
        self._tail.border_title = marks.line(f"Session · {title}" if title else "Session")

    async def action_card(self, action: str) -> None:
        await self.requests.run_action(action)

    def action_widen(self) -> None:
        self._is_wide, self._followed = not self._is_wide, None
        self.reload()

    @work
    async def action_mark_wrong(self) -> None:
        if self._feed.has_focus and (row := self._feed.selected):
            await self.toggle_wrong(row[0])
        else:
            self.tell("Choose a verdict first: press tab, then the arrows.")

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.rows is self._agents and (session := self._agents.selected):
            self._followed = None if session.id == self._followed else session.id
            self.reload()
        elif row := self._feed.selected:
            width = min(self.size.width, 76) - 5
            details = verdict_in_full(row[0], self.shared.locations, width)
            self.app.push_screen(TextDialog("Verdict", details))

    def on_requests_selection_changed(self, event: Requests.SelectionChanged) -> None:
        self._card_session = event.card.verdict.session if event.card else None
        # After the card is on the screen, which is what the person waits for.
        self.call_after_refresh(self.reload_soon)

    @work
    async def on_requests_answered(self, event: Requests.Answered) -> None:
        with self.complaining():
            verdict = Verdict.model_validate(
                await self.shared.call("approval.answer", event.answer)
            )
            if verdict.ending == "approved" and verdict.effect == "deny":
                self.tell("Granted once. Ask the agent to try again.")

    @work
    async def on_requests_trust_given(self, event: Requests.TrustGiven) -> None:
        project = event.project or str(self.shared.directory)
        with self.complaining():
            await self.shared.call("project.trust", Trust(project=project))
            self.tell(f"Trusted {self.shared.locations.abbreviate(project)}\nSetup can undo that.")


def _feed_line(verdict: Verdict, is_reason: bool) -> Content:
    return (
        Content(" " * 8) + marks.line(why(verdict), MUTED) if is_reason else verdict_line(verdict)
    )


def _glance(counts: dict[str, int], *, is_wide: bool) -> Content:
    words = {"allow": "ran", "ask": "asked", "hold": "held", "deny": "denied"}
    tallies = [
        Content.assemble(marks.sign(effect), f" {counts[effect]:,}", (f" {word}", MUTED))
        for effect, word in words.items()
        if counts.get(effect)
    ]
    scope = Content.styled("All, 24 h" if is_wide else "24 h", MUTED)
    return Content(" ").join([scope, *(tallies or [Content.styled("no requests here", MUTED)])])
