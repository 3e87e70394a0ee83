"""Live: what waits for the person first, then who is working, and what was decided and done."""

from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.features.wording import row_of
from jevtui.ledger.reading import Period, count_effects
from jevtui.ledger.report import EFFECT_WORDS
from jevtui.opencode.sessions import Session, list_sessions, under_parents
from jevtui.protocol.guards import Choices
from jevtui.protocol.messages import Trust, Verdict
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.waiting import Waiting
from jevtui.ui.widgets.requests import Requests
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.session import session_line, session_title, state_of
from jevtui.ui.widgets.transcript import Transcript
from jevtui.ui.widgets.verdict import verdict_line

KEPT_VERDICTS = 200
AGENTS_SHOWN = 4
# A burst of verdicts is drawn once, and after the card that it may bring.
FEED_SECONDS = 0.04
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
        Binding("v", "card('reveal')", "run it with its secrets shown", show=False),
        Binding("t", "card('trust')", "trust the project", show=False),
        Binding("tab", "next_pane", "next pane"),
        Binding("w", "widen", "widen", tooltip="all projects, or this one"),
        Binding("x", "mark_wrong", "mark the chosen verdict wrong", show=False),
    ]
    FILTER_HINT = "Filter the verdicts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.requests = Requests(context)
        self._verdicts: dict[str, Verdict] = {}
        self._is_wide = False
        self._followed: str | None = None
        self._card: Waiting | None = None
        self._counts: dict[str, int] | None = None
        self._are_counts_stale, self._is_feed_due = True, False
        # A verdict's second line is its reason.
        self._feed: Rows[tuple[Verdict, bool]] = Rows(
            lambda row, _: _feed_line(*row), lambda row: None if row[1] else row[0].id, id="feed"
        )
        self._agents: Rows[Session] = Rows(
            lambda session, width: session_line(session, context, width),
            lambda s: s.id,
            id="agents",
        )
        self._tail = Transcript(context)

    @property
    def main(self) -> Widget:
        return self.requests

    @property
    def shown_at(self) -> float:
        return max(super().shown_at, self.requests.shown_at)

    def body(self) -> ComposeResult:
        self._agents.border_title, self._feed.border_title = "Agents", "Verdicts"
        self._agents.display = False
        self._tail.border_title = "Session"
        beside = Vertical(self._agents, self._tail, id="beside")
        yield Container(self.requests, self._feed, beside)

    def on_resize(self) -> None:
        self.requests.fit(self.size.height - 1)
        self._show_glance()

    def activate(self) -> None:
        self._are_counts_stale = True
        self._show_feed()
        self._tail.read_news()
        super().activate()

    def replace_verdicts(self, verdicts: list[Verdict]) -> None:
        self._verdicts = {verdict.id: verdict for verdict in verdicts}
        self._show_feed()

    def add_verdict(self, verdict: Verdict) -> None:
        self._verdicts[verdict.id] = verdict
        if len(self._verdicts) > KEPT_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]
        if self.display and not self._is_feed_due:
            self._is_feed_due = True
            self.set_timer(FEED_SECONDS, self._show_feed)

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
        self._tail.read_news()
        self.reload_soon()

    def ledger_changed(self) -> None:
        self._are_counts_stale = True
        self._tail.read_news()
        self.reload_soon()

    def filter_changed(self) -> None:
        self._show_feed()

    def focus_results(self) -> None:
        (self._feed if self.search else self.main).focus()

    @property
    def _here(self) -> str | None:
        return None if self._is_wide else str(self.shared.directory)

    async def load(self) -> None:
        try:
            sessions = await self._sessions()
        except JevtuiError as error:
            self._tail.open(
                None, empty=str(error) if self.shared.database.exists() else _NO_SESSION
            )
        else:
            self._show_agents(sessions)
        if self._are_counts_stale:
            self._are_counts_stale = False
            self._counts = await count_effects(self.shared.locations.ledger, Period(self._here, 1))
            self._show_glance()

    async def _sessions(self) -> list[Session]:
        """The latest here, and those that wait wherever they are."""
        listed = partial(list_sessions, self.shared.database, limit=20)
        sessions = await listed(directory=self._here)
        cards = [*self.requests.waiting, *filter(None, [self._card])]
        missing = {card.session for card in cards} - {each.id for each in sessions}
        for project in {card.project for card in cards if card.session in missing}:
            found = [each for each in await listed(directory=project) if each.id in missing]
            sessions += found
            missing -= {each.id for each in found}
        return sessions

    def _show_glance(self) -> None:
        if self._counts is None:
            self.caption.show(Content(" "))
        else:
            self.caption.show(_glance(self._counts, self.size.width - 2, is_wide=self._is_wide))

    def _show_feed(self) -> None:
        self._is_feed_due, here = False, (self._here or "").rstrip("/")
        rows = [
            (verdict, is_reason)
            for verdict in reversed(self._verdicts.values())
            if f"{verdict.project}/".startswith(f"{here}/")
            and self.search.lower() in _searched(verdict)
            for is_reason in (False, True)[: 1 + row_of(verdict).is_worth_explaining]
        ]
        empty = "None matches." if self.search else "None yet."
        self._feed.show(rows, empty, keep=self._feed.has_focus)

    def _show_agents(self, sessions: list[Session]) -> None:
        active = [each for each in sessions if state_of(each, self.shared) != "idle"]
        idle = [each for each in sessions if each not in active and not each.parent]
        shown = under_parents((active + idle)[: max(len(active), 2)])
        self._agents.show(shown)
        self._agents.display = bool(shown)
        self._agents.styles.height = min(len(shown), AGENTS_SHOWN) + 1
        latest = next((each.id for each in active + sessions if not each.parent), None)
        followed = (self._card and self._card.session) or self._followed or latest
        self._tail.open(followed, empty=_NO_SESSION)
        title = next((session_title(each) for each in sessions if each.id == followed), "")
        self._tail.border_title = marks.line(f"Session · {title}" if title else "Session")

    async def action_card(self, action: str) -> None:
        await self.requests.run_action(action)

    def action_next_pane(self) -> None:
        # In this order at any width, which is not that of their places on a wide screen.
        panes = [
            each for each in (self.requests, self._feed, self._agents, self._tail) if each.display
        ]
        current = next((index for index, each in enumerate(panes) if each.has_focus), 0)
        panes[(current + 1) % len(panes)].focus()

    def action_widen(self) -> None:
        self._is_wide, self._followed = not self._is_wide, None
        self._are_counts_stale = True
        self._show_feed()
        self.reload()

    def action_mark_wrong(self) -> None:
        row = self._feed.selected if self._feed.has_focus else None
        line = self._tail.selected if self._tail.has_focus else None
        self.mark_wrong(row[0] if row else line and line.verdict)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.rows is self._agents and (session := self._agents.selected):
            self._followed = None if session.id == self._followed else session.id
            self._card = None
            self.reload()
        elif row := self._feed.selected:
            self.inspect(row[0])

    def on_requests_selection_changed(self, event: Requests.SelectionChanged) -> None:
        self._card = event.card
        # After the card is on the screen, which is what the person waits for.
        self.call_after_refresh(self.reload_soon)

    @work
    async def on_requests_answered(self, event: Requests.Answered) -> None:
        with self.complaining():
            if isinstance(event.answer, Choices):
                await self.shared.call("question.answer", event.answer)
                return
            verdict = Verdict.model_validate(
                await self.shared.call("approval.answer", event.answer)
            )
            if verdict.ending == "approved" and verdict.effect == "deny":
                self.tell("Granted once. Ask the agent to try again.")

    @work
    async def on_requests_trust_given(self, event: Requests.TrustGiven) -> None:
        project = event.project
        with self.complaining():
            await self.shared.call("project.trust", Trust(project=project))
            self.tell(f"Trusted {self.shared.locations.abbreviate(project)}\nSetup can undo that.")


def _feed_line(verdict: Verdict, is_reason: bool) -> Content:
    if is_reason:
        return Content(" " * 8) + marks.line(row_of(verdict).why, MUTED)
    return verdict_line(verdict)


def _searched(verdict: Verdict) -> str:
    row = row_of(verdict)
    words = [verdict.effect, row.decider, verdict.feature, row.outcome]
    return " ".join([*words, verdict.action, verdict.subject, row.gist]).lower()


def _glance(counts: dict[str, int], width: int, *, is_wide: bool) -> Content:
    """The day's approvals, in as many words as fit."""

    def line(scope: str, *, with_words: bool) -> Content:
        tallies = [
            Content.assemble(marks.sign(effect), f" {count:,}", (f" {word}" * with_words, MUTED))
            for effect, word in EFFECT_WORDS.items()
            if (count := counts.get(effect))
        ]
        nothing = [Content.styled("no requests", MUTED)]
        return Content("  ").join([Content.styled(scope, MUTED), *(tallies or nothing)])

    long = f"Last 24 hours, {'all projects' if is_wide else 'this project'}:"
    short = "All, 24h" if is_wide else "24h"
    worded = (line(scope, with_words=True) for scope in (long, short))
    return next((each for each in worded if len(each) <= width), line(short, with_words=False))
