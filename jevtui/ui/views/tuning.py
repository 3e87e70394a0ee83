"""Tuning: what other bars, or one more rule, would have done to the recorded requests."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from jevtui.client.config import edit_config
from jevtui.errors import JevtuiError
from jevtui.features.approvals import tuning
from jevtui.features.approvals.tunable_bars import TunableBars, tunable_bars_of
from jevtui.features.approvals.tuning import Replay, Suggestion
from jevtui.ledger.reading import Period, Repeated
from jevtui.ledger.scores import EMPTY, ScoreHistory, Source, read_scores
from jevtui.ledger.suggested_rules import SuggestedRule, read_suggested_rules
from jevtui.protocol.config import AddRules, Change, Edit, SetValues
from jevtui.protocol.messages import AllowRule
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Approvals, Settings
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets.affected import Affected
from jevtui.ui.widgets.bars import bar_list, figure, histogram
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
        instant("up,k", "view('choose(-1)')", "the bar above", show=False),
        instant("down,j", "view('choose(1)')", "the bar below", show=False),
        instant("left,h", "view('move(-1)')", "lower it", show=False),
        instant("right,l", "view('move(1)')", "raise it", show=False),
        instant("H,shift+left", "view('move(-5)')", "lower it by 0.05", show=False),
        instant("L,shift+right", "view('move(5)')", "raise it by 0.05", show=False),
        Binding("enter", "view('apply')", "apply the bars", show=False),
    ]

    async def action_view(self, action: str) -> None:
        await self.query_ancestor(TuningView).run_action(action)


class TuningView(PeriodView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "list", tooltip="between the bars and the list"),
        instant("f", "next_source", "escalation's bars, or the fallback's", show=False),
        instant("s", "take_suggestion", "try the suggested bar", show=False),
        Binding("x", "mark_wrong", "mark the chosen verdict wrong", show=False),
        Binding("u", "undo", "undo what was applied", show=False),
    ]
    FILTER_HINT = "Filter the listed requests"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._histories: dict[Source, ScoreHistory] | None = None
        self._source = Source()
        self._period: Period | None = None
        self._options = Approvals()
        self._trial = self._saved
        self._chosen = "approve"
        self._suggestions: dict[str, Suggestion | None] = {}
        self._rules: list[SuggestedRule] = []
        self._applied: list[Change] = []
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
    def _saved(self) -> TunableBars:
        return tunable_bars_of(self._options, self._source.escalated)

    @property
    def _changes(self) -> dict[str, float]:
        return self._saved.changes_to(self._trial.values)

    @property
    def _history(self) -> ScoreHistory | None:
        return (self._histories or {}).get(self._source)

    def body(self) -> ComposeResult:
        self._list.border_title = "Past requests"
        yield Container(self._panel, self._list, classes="split")

    def activate(self) -> None:
        if wanted := self.shared.bar_to_tune:
            self.shared.bar_to_tune = None
            source, self._chosen = wanted
            self._adopt(self._options, source)
            self._draw()
            self._suggest()
        super().activate()

    async def read(self) -> None:
        ledger, period = self.shared.locations.ledger, self.shared.period
        if period != self._period:
            self._period, self._histories, self._rules, self._suggestions = period, None, [], {}
            self._list.show([])
            self._draw()
        settings = load_settings(self.shared.locations.config)
        project = settings.for_project(period.project) if period.project else settings
        self._adopt(project.approvals, self._source)
        self._histories = histories = await read_scores(ledger, period)
        if histories and self._source not in histories:
            self._adopt(self._options, next(iter(histories)))
        self._draw()
        self._suggest()
        rules = await read_suggested_rules(ledger, period)
        self._rules = [suggested for suggested in rules if _is_new(suggested, settings)]
        self._draw()

    @work(exclusive=True, group="suggest")
    async def _suggest(self) -> None:
        if history := self._history:
            self._suggestions = await asyncio.to_thread(tuning.suggest_all, history, self._saved)
            self._draw()

    def settings_changed(self) -> None:
        self.reload_soon()

    def load_failed(self) -> None:
        self._draw()

    def filter_changed(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._panel) if event.widget is self._panel else None
        if offset and offset.y < len(names := list(self._trial.values)):
            self.action_choose(offset.y - names.index(self._chosen))

    def action_back(self) -> None:
        if not self.search and self._panel.has_focus:
            self._try(self._saved)
        super().action_back()

    def action_choose(self, step: int) -> None:
        names = list(self._trial.values)
        self._chosen = names[(names.index(self._chosen) + step) % len(names)]
        self._draw()

    def action_move(self, hundredths: int) -> None:
        if self._history:
            value = self._trial.values[self._chosen] + hundredths / 100
            self._try(self._trial.moved(self._chosen, value))

    def action_take_suggestion(self) -> None:
        if suggestion := self._suggestions.get(self._chosen):
            self._try(self._saved.moved(self._chosen, suggestion.value))

    def action_next_source(self) -> None:
        if sources := list(self._histories or {}):
            self._adopt(self._options, sources[(sources.index(self._source) + 1) % len(sources)])
            self._draw()
            self._suggest()

    def action_mark_wrong(self) -> None:
        row = self._list.selected if self._list.has_focus else None
        self.mark_wrong(row.verdict if isinstance(row, Repeated) else None)

    @work(exclusive=True, group="dialog")
    async def action_undo(self) -> None:
        with self.complaining():
            if not self._applied:
                raise JevtuiError("Nothing has been applied yet.")
            await asyncio.to_thread(edit_config, self.shared.locations, self._applied[-1].undoing)
            self._applied.pop()
            self.tell("Undone.")
            self.reload()

    def action_apply(self) -> None:
        if not (changes := self._changes) or not self._history:
            return
        saved, project, locations = self._saved, self.shared.period.project, self.shared.locations
        lines = [
            f"{QUESTION_NAMES.get(name, name)} {figure(saved.values[name])} → {figure(value)}"
            for name, value in changes.items()
        ]
        where = locations.abbreviate(project) if project else "all projects without their own"
        about = f"\nFor {self._source._replace(is_fallback=False).label}, in {where}.\n\n"
        text = marks.plain("\n".join(lines), "bold") + marks.plain(about)
        text += Content("\n").join(self._consequences(self._history))
        # One set of bars serves both judges.
        twin = self._source._replace(is_fallback=not self._source.is_fallback)
        if other := (self._histories or {}).get(twin):
            text += f"\n\nWith {'the fallback' if twin.is_fallback else 'Jev'} as the judge:\n"
            text += Content("\n").join(self._consequences(other))
        values = {".".join([*saved.table, name]): str(value) for name, value in changes.items()}
        self._write("Apply", text, SetValues(values=values, project=project))

    def on_rows_chosen(self) -> None:
        row, locations = self._list.selected, self.shared.locations
        if isinstance(row, Repeated):
            self.inspect(row.verdict)
        elif isinstance(row, SuggestedRule):
            where = locations.abbreviate(row.project)
            about = f"\n\nFor {where} only. You approved it {row.approvals:,} times."
            text = marks.plain(f"allow {row.action} {row.resource}", "bold") + marks.plain(about)
            rule = AllowRule(action=row.action, resource=row.resource)
            self._write("Add a rule", text, AddRules(project=row.project, rules=(rule,)))

    @work(exclusive=True, group="dialog")
    async def _write(self, title: str, text: Content, edit: Edit) -> None:
        if await self.app.push_screen_wait(TextDialog(title, text, "write it")):
            with self.complaining():
                self._applied.append(
                    await asyncio.to_thread(edit_config, self.shared.locations, edit)
                )
                self.tell("Applied, and in force now. Press u to undo.")
                self.reload()

    def _try(self, tunable: TunableBars) -> None:
        self._trial = tunable
        self._draw()

    def _adopt(self, options: Approvals, source: Source) -> None:
        """A trial is kept for as long as the saved bars that it started from."""
        before, changes, is_another = self._saved, self._changes, source != self._source
        self._options, self._source = options, source
        self._trial = saved = self._saved
        is_same = (saved.table, saved.values) == (before.table, before.values)
        for name, value in changes.items() if is_same else ():
            self._trial = self._trial.moved(name, value)
        if is_another or not is_same:
            self._suggestions = {}
        if self._chosen not in saved.values:
            self._chosen = next(iter(saved.values))

    def _replays(self, history: ScoreHistory) -> tuple[Replay, Replay]:
        return tuning.replay(history, self._saved), tuning.replay(history, self._trial)

    def _draw(self) -> None:
        # A read can end after the dashboard has been closed.
        if not self.is_attached:
            return
        history, lines, is_wide = self._history, [], self.screen.has_class("-wide")
        if history and (width := self._panel.size.width - 2) > 0:
            height = min(max(self.size.height - (19 if is_wide else 26), 2), 12 if is_wide else 5)
            lines = [
                *bar_list(self._saved, self._trial, self._chosen),
                Content(""),
                *histogram(history, self._trial, self._chosen, width, height),
                *([Content("")] if is_wide else []),
                *self._consequences(history),
                self._advice(history),
                self._hints(),
            ]
        empty = "Reading…" if self._histories is None else _NO_HISTORY
        self._panel.show(lines, "" if self.fault else empty)
        self._panel.styles.height = "100%" if is_wide else max(len(lines), 4) + 1
        judged = counted(history.everything.bit_count() if history else 0, "request")
        title = f"{self._source.label.capitalize()} · {judged}"
        self._panel.border_title = title if lines else "Bars"
        self.refresh_bindings()
        if self._histories is not None:
            self._list_affected(history or EMPTY)

    def _hints(self) -> Content:
        hints = [("←→", "move"), ("↑↓", "bar")]
        if self._is_changed:
            return marks.key_hints(*hints, ("enter", "apply"), ("esc", "reset"))
        if len(self._histories or {}) > 1:
            hints.append(("f", "other bars"))
        if self._applied:
            hints.append(("u", "undo"))
        return marks.key_hints(*hints)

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
        lines = [prompts, risk]
        if stopped := (after.denies & history.wanted).bit_count():
            lines += [marks.WARNING + f" {counted(stopped, 'request')} you wanted would be denied"]
        return lines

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
        groups: dict[str, int | Sequence[SuggestedRule]] = {
            "You denied these; they would run": after.runs & history.unwanted,
            "You wanted these; they would be denied": after.denies & history.wanted,
            "Would no longer prompt": before.prompts & ~after.prompts & ~history.unwanted,
            "Would now prompt": after.prompts & ~before.prompts,
            "You always approve; enter adds a rule": self._rules,
            "Settled by the judge; x marks one wrong": history.automatic,
        }
        self._list.question = self._chosen
        with self.complaining():
            await self._list.list_groups(self.shared.locations.ledger, history, groups, self.search)


def _is_new(suggested: SuggestedRule, settings: Settings) -> bool:
    rules = settings.for_project(suggested.project).approvals.permissions
    return all(rule.resource != suggested.resource for rule in rules)
