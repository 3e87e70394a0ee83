"""Tuning: what other bars, or one more rule, would have done to the recorded requests."""

import os
from itertools import islice
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jevtui.errors import JevtuiError
from jevtui.features.approvals import tuning
from jevtui.features.approvals.tuning import BAR_NAMES, Replay, Suggestion
from jevtui.ledger.habits import Habit, read_habits
from jevtui.ledger.reading import verdicts_in_rows
from jevtui.ledger.scores import ScoreHistory, read_scores
from jevtui.processes import require_person
from jevtui.protocol.messages import AllowRule, Verdict
from jevtui.settings import editing
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Approvals, Settings
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets.bars import bar_list, histogram
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import QUESTION_NAMES, request_line, verdict_in_full

LISTED = 30
_NO_HISTORY = (
    "The judge has scored nothing in this period, so there is no bar to tune. "
    "`jevtui demo` has scores to try this on."
)
# A heading, a past request, or a suggested rule.
Row = Content | Verdict | Habit


class BarPanel(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "view('choose', -1)", "the bar above", show=False),
        Binding("down,j", "view('choose', 1)", "the bar below", show=False),
        Binding("left,h", "view('move', -1)", "lower it", show=False),
        Binding("right,l", "view('move', 1)", "raise it", show=False),
        Binding("shift+left,H", "view('move', -5)", "lower it by 0.05", show=False),
        Binding("shift+right,L", "view('move', 5)", "raise it by 0.05", show=False),
        Binding("enter", "view('apply', 0)", "apply the bars", show=False),
    ]

    def action_view(self, action: str, amount: int) -> None:
        self.query_ancestor(TuningView).steer(action, amount)


class TuningView(PeriodView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "take_suggestion", "move the bar to its suggestion", show=False),
        Binding("tab", "app.focus_next", "list"),
        Binding("x", "mark_wrong", "mark the chosen automatic verdict wrong", show=False),
        Binding("u", "undo", "undo what was applied", show=False),
    ]
    FILTER_HINT = "Filter the listed requests"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._history: ScoreHistory | None = None
        self._options = Approvals()
        self._trial = self._options.min_confidence
        self._chosen = BAR_NAMES[0]
        self._suggestions: dict[str, Suggestion | None] = {}
        self._habits: list[Habit] = []
        self._applied: list[editing.Change] = []
        self._text = Static()
        self._panel = BarPanel(self._text)
        self._list: Rows[Row] = Rows(self._draw_row, _key_of, id="affected")

    @property
    def main(self) -> Widget:
        return self._panel

    def body(self) -> ComposeResult:
        yield Container(self._panel, self._list, classes="split")

    async def load(self) -> None:
        self.show_caption("reading…")
        ledger, period = self.shared.locations.ledger, self.shared.period
        settings = load_settings(self.shared.locations.config)
        self._history = history = await read_scores(ledger, period)
        self._adopt(settings)
        self.show_caption(f"{history.everything.bit_count():,} judged")
        self._draw()
        self._habits = [
            habit for habit in await read_habits(ledger, period) if _is_new(habit, settings)
        ]
        self._draw()

    def filter_changed(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def action_back(self) -> None:
        if not self.search and self._panel.has_focus:
            self._trial = self._options.min_confidence
            self._draw()
        super().action_back()

    def steer(self, action: str, amount: int) -> None:
        if action == "apply":
            self._apply_bars()
        elif action == "choose":
            self._chosen = BAR_NAMES[(BAR_NAMES.index(self._chosen) + amount) % len(BAR_NAMES)]
        else:
            value = tuning.value_of(self._trial, self._chosen) + amount / 100
            self._trial = tuning.moved(self._trial, self._chosen, value)
        self._draw()

    def action_take_suggestion(self) -> None:
        if suggestion := self._suggestion():
            self._trial = tuning.moved(self._options.min_confidence, self._chosen, suggestion.value)
            self._draw()

    @work
    async def action_mark_wrong(self) -> None:
        if self._list.has_focus and isinstance(row := self._list.selected, Verdict):
            await self.toggle_wrong(row)
            self.reload()
        else:
            self.tell("Choose a request first: press tab, then the arrows.")

    def action_undo(self) -> None:
        with self.complaining():
            if not self._applied:
                raise JevtuiError("Nothing has been applied yet.")
            editing.undo(self.shared.locations.config, self._applied[-1])
            self._applied.pop()
            self.tell("Undone.")
            self.reload()

    @work(exclusive=True, group="dialog")
    async def on_rows_chosen(self) -> None:
        row, locations = self._list.selected, self.shared.locations
        if isinstance(row, Verdict):
            details = verdict_in_full(row, locations, min(self.size.width, 76) - 5)
            self.app.push_screen(TextDialog("Verdict", details))
        elif isinstance(row, Habit):
            where = locations.abbreviate(row.project)
            about = f"\n\nFor {where} only. You approved it {row.approvals} times."
            text = marks.plain(f"allow {row.action} {row.resource}", "bold") + marks.plain(about)
            if await self.app.push_screen_wait(TextDialog("Add a rule", text, "write it")):
                rule = AllowRule(action=row.action, resource=row.resource)
                with self.complaining():
                    require_person(os.getpid())
                    self._done(editing.add_allow_rules(locations.config, row.project, [rule]))

    @work(exclusive=True, group="dialog")
    async def _apply_bars(self) -> None:
        saved, project = self._options.min_confidence, self.shared.period.project
        changed = {
            n: getattr(self._trial, n)
            for n in BAR_NAMES
            if getattr(self._trial, n) != getattr(saved, n)
        }
        if not changed or not self._history:
            return
        where = self.shared.locations.abbreviate(project) if project else "all projects"
        lines = [
            f"{QUESTION_NAMES.get(n, n)} {tuning.value_of(saved, n):.2f} → {v:.2f}"
            for n, v in changed.items()
        ]
        text = marks.plain("\n".join(lines), "bold") + marks.plain(f"\nFor {where}.\n\n")
        dialog = TextDialog("Apply", text + self._consequences(self._history), "write it")
        if await self.app.push_screen_wait(dialog):
            with self.complaining():
                require_person(os.getpid())
                self._done(editing.set_bars(self.shared.locations.config, project, changed))

    def _done(self, change: editing.Change) -> None:
        self._applied.append(change)
        self.tell("Applied, and in force now. Press u to undo.")
        self.reload()

    def _adopt(self, settings: Settings) -> None:
        project = self.shared.period.project
        options = settings.for_project(project).approvals if project else settings.approvals
        if options.min_confidence != self._options.min_confidence:
            self._trial = options.min_confidence
        self._options, self._suggestions = options, {}

    def _suggestion(self) -> Suggestion | None:
        if self._history and self._chosen not in self._suggestions:
            self._suggestions[self._chosen] = tuning.suggest(
                self._history, self._options, self._chosen
            )
        return self._suggestions.get(self._chosen)

    def _replays(self, history: ScoreHistory) -> tuple[Replay, Replay]:
        saved = self._options.min_confidence
        return tuning.replay(history, self._options, saved), tuning.replay(
            history, self._options, self._trial
        )

    def _draw(self) -> None:
        if not (history := self._history):
            return
        self._list_affected(history)
        if not history.everything:
            self._text.update(Content.styled(_NO_HISTORY, MUTED))
            return
        is_changed = self._trial != self._options.min_confidence
        hints = [("←→", "move"), ("↑↓", "bar")]
        hints += (
            [("enter", "apply"), ("esc", "reset")]
            if is_changed
            else [("u", "undo")] * bool(self._applied)
        )
        blocks = [
            bar_list(self._options.min_confidence, self._trial, self._chosen),
            histogram(history, self._trial, self._chosen, self._panel.size.width - 1),
            self._consequences(history)
            + "\n"
            + self._advice(history)
            + "\n"
            + marks.key_hints(*hints),
        ]
        self._text.update(Content("\n\n").join(blocks))

    def _consequences(self, history: ScoreHistory) -> Content:
        before, after = self._replays(history)
        saved = before.prompts.bit_count() - after.prompts.bit_count()
        change = f"{saved:,} saved" if saved >= 0 else f"{-saved:,} more"
        prompts = f"Prompts: {before.prompts.bit_count():,} → {after.prompts.bit_count():,}"
        through = (after.runs & history.unwanted).bit_count()
        risk = (
            f" {counted(through, 'request')} that you denied would run"
            if through
            else " Nothing that you denied would run"
        )
        return Content.assemble(
            prompts,
            (f" ({change})\n", "bold"),
            marks.sign("deny" if through else "allow"),
            (risk, "bold $text-error" if through else ""),
        )

    def _advice(self, history: ScoreHistory) -> Content:
        if suggestion := self._suggestion():
            ground = counted(
                suggestion.answers, "mistake" if suggestion.is_stricter else "approval"
            )
            return marks.key_hints(("s", f"try {suggestion.value:.2f}")) + Content.styled(
                f", from {ground}", MUTED
            )
        answers = counted((history.wanted | history.unwanted).bit_count(), "answer")
        return Content.styled(f"No suggestion from your {answers}", MUTED)

    @work(exclusive=True, group="list")
    async def _list_affected(self, history: ScoreHistory) -> None:
        before, after = self._replays(history)
        groups = {
            "You denied these; they would run": after.runs & history.unwanted,
            "You wanted these; they would be denied": after.denies & history.wanted,
            "Would no longer prompt": before.prompts & ~after.prompts & ~history.unwanted,
            "Would now prompt": after.prompts & ~before.prompts,
        }
        automatic = {"Decided by the judge alone; x marks one wrong": history.automatic}
        ids = {
            title: list(islice(history.row_ids(each), LISTED))
            for title, each in (groups | automatic).items()
        }
        with self.complaining():
            wanted = [row for rows in ids.values() for row in rows]
            verdicts = await verdicts_in_rows(self.shared.locations.ledger, wanted)
            search = self.search.lower()
            found: dict[str, list[Row]] = {
                title: [
                    verdicts[row]
                    for row in rows
                    if row in verdicts and search in verdicts[row].subject.lower()
                ]
                for title, rows in ids.items()
            }
            habits: list[Row] = [
                habit for habit in self._habits if search in habit.resource.lower()
            ]
            last = found.popitem()
            listed: list[Row] = []
            for title, rows in [
                *found.items(),
                ("You always approve; enter adds a rule", habits),
                last,
            ]:
                total = (groups | automatic).get(title, 0).bit_count()
                more = [Content.styled(f"and {total - LISTED:,} more", MUTED)] * (total > LISTED)
                listed += [Content.styled(title, "bold"), *rows, *more] if rows else []
            self._list.show(listed, keep=self._list.has_focus)

    def _draw_row(self, row: Row, width: int) -> Content:
        if isinstance(row, Verdict):
            line = marks.sign(row.effect) + Content.styled(" wrong" * row.wrong, "bold $text-error")
            score = f"{row.judgment.confidence:.2f}" if row.judgment else ""
            return columns(
                line + " " + request_line(row.action, row.subject),
                Content.styled(score, MUTED),
                width,
            )
        if isinstance(row, Habit):
            times = Content.styled(f"{row.approvals} times", MUTED)
            return columns(
                Content.styled("+ ", "$text-success") + request_line(row.action, row.resource),
                times,
                width,
            )
        return row


def _key_of(row: Row) -> object:
    return None if isinstance(row, Content) else row.id if isinstance(row, Verdict) else row[:3]


def _is_new(habit: Habit, settings: Settings) -> bool:
    rules = settings.for_project(habit.project).approvals.permissions
    return all(rule.resource != habit.resource for rule in rules)
