"""Tuning: what other bars, or one more rule, would have done to the recorded requests."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.features.approvals import tuning
from jevtui.features.approvals.tuning import BAR_NAMES, Replay, Suggestion
from jevtui.ledger.habits import Habit, read_habits
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import ScoreHistory, read_scores
from jevtui.processes import require_person
from jevtui.protocol.messages import AllowRule, Verdict
from jevtui.settings import editing
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Approvals, Bars, Settings
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets.affected import Affected
from jevtui.ui.widgets.bars import bar_list, histogram
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.rows import Sheet
from jevtui.ui.widgets.verdict import QUESTION_NAMES

# Lets a bar move before the requests that it touches are read.
LIST_SECONDS = 0.03
_NO_HISTORY = (
    "The judge has scored nothing in this period, so there is no bar to tune. "
    "`jevtui demo` has scores to try this on."
)


class BarPanel(Sheet):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "view('choose(-1)')", "the bar above", show=False),
        Binding("down,j", "view('choose(1)')", "the bar below", show=False),
        Binding("left,h", "view('move(-1)')", "lower it", show=False),
        Binding("right,l", "view('move(1)')", "raise it", show=False),
        Binding("H,shift+left", "view('move(-5)')", "lower it by 0.05", show=False),
        Binding("L,shift+right", "view('move(5)')", "raise it by 0.05", show=False),
        Binding("enter", "view('apply')", "apply the bars", show=False),
    ]

    async def action_view(self, action: str) -> None:
        await self.query_ancestor(TuningView).run_action(action)


class TuningView(PeriodView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "list", tooltip="between the bars and the list"),
        Binding("f", "other_judge", "judge", tooltip="Jev's scores, or the fallback's"),
        Binding("s", "take_suggestion", "try the suggested bar", show=False),
        Binding("x", "mark_wrong", "mark the chosen verdict wrong", show=False),
        Binding("u", "undo", "undo what was applied", show=False),
    ]
    FILTER_HINT = "Filter the listed requests"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # By whether they are the fallback's. The two are never looked at together.
        self._histories: dict[bool, ScoreHistory] = {}
        self._is_fallback = False
        self._period: Period | None = None
        self._options = Approvals()
        self._trial = self._options.min_confidence
        self._chosen = BAR_NAMES[0]
        self._suggestions: dict[str, Suggestion | None] = {}
        self._habits: list[Habit] = []
        self._applied: list[editing.Change] = []
        self._panel, self._list = BarPanel(), Affected()

    @property
    def main(self) -> Widget:
        return self._panel

    @property
    def can_go_back(self) -> bool:
        return self._is_changed or super().can_go_back

    @property
    def _is_changed(self) -> bool:
        return bool(self._changes)

    @property
    def _changes(self) -> dict[str, float]:
        return tuning.changes(self._options.min_confidence, self._trial)

    @property
    def _history(self) -> ScoreHistory | None:
        return self._histories.get(self._is_fallback)

    def body(self) -> ComposeResult:
        self._list.border_title = "Past requests"
        yield Container(self._panel, self._list, classes="split")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "other_judge":
            return len(self._histories) > 1 and all(h.everything for h in self._histories.values())
        return super().check_action(action, parameters)

    async def load(self) -> None:
        ledger, period = self.shared.locations.ledger, self.shared.period
        self.show_caption()
        if period != self._period:
            self._period, self._histories, self._habits, self._suggestions = period, {}, [], {}
            self._list.show([])
            self._draw()
        settings = load_settings(self.shared.locations.config)
        self._adopt(settings)
        jev, fallback = await asyncio.gather(
            read_scores(ledger, period), read_scores(ledger, period, fallback=True)
        )
        self._histories = {False: jev, True: fallback}
        self._is_fallback = bool(fallback.everything) and (self._is_fallback or not jev.everything)
        self._draw()
        history, options = self._histories[self._is_fallback], self._options
        self._suggestions = await asyncio.to_thread(tuning.suggest_all, history, options)
        habits = await read_habits(ledger, period)
        self._habits = [habit for habit in habits if _is_new(habit, settings)]
        self._draw()

    def settings_changed(self) -> None:
        self.reload_soon()

    def filter_changed(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._panel) if event.widget is self._panel else None
        if offset and offset.y < len(BAR_NAMES):
            self.action_choose(offset.y - BAR_NAMES.index(self._chosen))

    def action_back(self) -> None:
        if not self.search and self._panel.has_focus:
            self._try(self._options.min_confidence)
        super().action_back()

    def action_choose(self, step: int) -> None:
        self._chosen = BAR_NAMES[(BAR_NAMES.index(self._chosen) + step) % len(BAR_NAMES)]
        self._draw()

    def action_move(self, hundredths: int) -> None:
        if self._history and self._history.everything:
            value = tuning.value_of(self._trial, self._chosen) + hundredths / 100
            self._try(tuning.moved(self._trial, self._chosen, value))

    def action_take_suggestion(self) -> None:
        if suggestion := self._suggestions.get(self._chosen):
            self._try(tuning.moved(self._options.min_confidence, self._chosen, suggestion.value))

    def action_other_judge(self) -> None:
        self._is_fallback, self._suggestions = not self._is_fallback, {}
        self._draw()
        self.reload()

    def action_mark_wrong(self) -> None:
        self.mark_wrong(self._list.selected if self._list.has_focus else None)

    def action_undo(self) -> None:
        with self.complaining():
            if not self._applied:
                raise JevtuiError("Nothing has been applied yet.")
            editing.undo(self.shared.locations.config, self._applied[-1])
            self._applied.pop()
            self.tell("Undone.")
            self.reload()

    def action_apply(self) -> None:
        if not (changes := self._changes) or not self._history:
            return
        saved, project = self._options.min_confidence, self.shared.period.project
        locations = self.shared.locations
        lines = [
            f"{QUESTION_NAMES.get(name, name)} {tuning.value_of(saved, name):.2f} → {value:.2f}"
            for name, value in changes.items()
        ]
        where = locations.abbreviate(project) if project else "all projects without their own"
        text = marks.plain("\n".join(lines), "bold") + marks.plain(f"\nFor {where}.\n\n")
        text += Content("\n").join(self._consequences(self._history))
        # One set of bars serves both judges.
        if (other := self._histories[not self._is_fallback]).everything:
            text += f"\n\nWith {'Jev' if self._is_fallback else 'the fallback'} as the judge:\n"
            text += Content("\n").join(self._consequences(other))
        self._write("Apply", text, lambda: editing.set_bars(locations.config, project, changes))

    def on_rows_chosen(self) -> None:
        row, locations = self._list.selected, self.shared.locations
        if isinstance(row, Verdict):
            self.inspect(row)
        elif isinstance(row, Habit):
            where = locations.abbreviate(row.project)
            about = f"\n\nFor {where} only. You approved it {row.approvals:,} times."
            text = marks.plain(f"allow {row.action} {row.resource}", "bold") + marks.plain(about)
            rules = [AllowRule(action=row.action, resource=row.resource)]
            self._write(
                "Add a rule",
                text,
                lambda: editing.add_allow_rules(locations.config, row.project, rules),
            )

    @work(exclusive=True, group="dialog")
    async def _write(self, title: str, text: Content, edit: Callable[[], editing.Change]) -> None:
        if await self.app.push_screen_wait(TextDialog(title, text, "write it")):
            with self.complaining():
                require_person(os.getpid())
                self._applied.append(edit())
                self.tell("Applied, and in force now. Press u to undo.")
                self.reload()

    def _try(self, bars: Bars) -> None:
        self._trial = bars
        self._draw()

    def _adopt(self, settings: Settings) -> None:
        project = self.shared.period.project
        options = settings.for_project(project).approvals if project else settings.approvals
        if options.min_confidence != self._options.min_confidence:
            self._trial, self._suggestions = options.min_confidence, {}
        self._options = options

    def _replays(self, history: ScoreHistory) -> tuple[Replay, Replay]:
        before = tuning.replay(history, self._options, self._options.min_confidence)
        return before, tuning.replay(history, self._options, self._trial)

    def _draw(self) -> None:
        history, lines, is_wide = self._history, [], self.screen.has_class("-wide")
        if history and history.everything and (width := self._panel.size.width - 2) > 0:
            height = min(max(self.size.height - (19 if is_wide else 26), 2), 12 if is_wide else 5)
            lines = [
                *bar_list(self._options.min_confidence, self._trial, self._chosen),
                Content(""),
                *histogram(history, self._trial, self._chosen, width, height),
                *[Content("")] * is_wide,
                *self._consequences(history),
                self._advice(history),
                self._hints(),
            ]
        self._panel.show(lines, _NO_HISTORY if history else "Reading…")
        self._panel.styles.height = "100%" if is_wide else max(len(lines), 4) + 1
        judged = counted(history.everything.bit_count() if history else 0, "request")
        title = f"Bars · {judged} judged{' by the fallback' * self._is_fallback}"
        self._panel.border_title = title if lines else "Bars"
        self.refresh_bindings()
        if history:
            self._list_affected(history)

    def _hints(self) -> Content:
        hints = [("←→", "move"), ("↑↓", "bar")]
        if self._is_changed:
            return marks.key_hints(*hints, ("enter", "apply"), ("esc", "reset"))
        return marks.key_hints(*hints, *[("u", "undo")] * bool(self._applied))

    def _consequences(self, history: ScoreHistory) -> list[Content]:
        before, after = self._replays(history)
        then, now = before.prompts.bit_count(), after.prompts.bit_count()
        prompts = Content(f"Prompts at these bars: {now:,}")
        if self._is_changed:
            change = f"{then - now:,} saved" if now <= then else f"{now - then:,} more"
            prompts = Content.assemble(f"Prompts: {then:,} → {now:,}", (f" ({change})", "bold"))
        risk = marks.sign("allow") + " Nothing that you denied would run"
        if through := (after.runs & history.unwanted).bit_count():
            text = f" {counted(through, 'request')} that you denied would run"
            risk = marks.sign("deny") + Content.styled(text, marks.BAD)
        return [prompts, risk]

    def _advice(self, history: ScoreHistory) -> Content:
        if suggestion := self._suggestions.get(self._chosen):
            noun = "mistake" if suggestion.is_stricter else "approval"
            ground = Content.styled(f", going by {counted(suggestion.answers, noun)}", MUTED)
            return marks.key_hint("s", f"try {suggestion.value:.2f}") + ground
        answers = counted((history.wanted | history.unwanted).bit_count(), "answer")
        text = f"No suggestion from your {answers}" if self._suggestions else "…"
        return Content.styled(text, MUTED)

    @work(exclusive=True, group="list")
    async def _list_affected(self, history: ScoreHistory) -> None:
        await asyncio.sleep(LIST_SECONDS)
        before, after = self._replays(history)
        groups: dict[str, int | Sequence[Habit]] = {
            "You denied these; they would run": after.runs & history.unwanted,
            "You wanted these; they would be denied": after.denies & history.wanted,
            "Would no longer prompt": before.prompts & ~after.prompts & ~history.unwanted,
            "Would now prompt": after.prompts & ~before.prompts,
            "You always approve; enter adds a rule": self._habits,
            "Settled by the judge; x marks one wrong": history.automatic,
        }
        with self.complaining():
            await self._list.list_groups(self.shared.locations.ledger, history, groups, self.search)


def _is_new(habit: Habit, settings: Settings) -> bool:
    rules = settings.for_project(habit.project).approvals.permissions
    return all(rule.resource != habit.resource for rule in rules)
