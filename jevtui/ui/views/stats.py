"""Stats: what was decided, by project and period."""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from jevtui.ledger import report
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import Source, read_scores
from jevtui.ledger.statistics import (
    Statistics,
    Tally,
    read_overview,
    read_slice_effects,
    read_slices,
)
from jevtui.ledger.summaries import BANDS
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets import blocks
from jevtui.ui.widgets.blocks import Block
from jevtui.ui.widgets.rows import Sheet
from jevtui.ui.widgets.verdict import QUESTION_NAMES, fact_lines

_JUDGMENTS = {"approve": "approved", "unclear": "unsure", "refuse": "refused"}
_NOTHING = "No verdicts in this period. Press p for a longer one, or w for another project."


class Counted(NamedTuple):
    period: Period
    statistics: Statistics
    # And then by question.
    scores: dict[Source, dict[str, list[int]]]


class StatsView(PeriodView):
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("t", "tune", "tune", tooltip="the bar of the marked score, in Tuning"),
        instant("n,tab", "next_score", "next score", tooltip="mark the next score"),
    ]
    FILTER_HINT = "Filter the commands, such as git push"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._sheet = Sheet()
        self._counted: Counted | None = None
        # None while they are being counted, which takes longer than the rest.
        self._slices: dict[str, Tally] | None = None
        self._score_number = 0

    @property
    def main(self) -> Widget:
        return self._sheet

    def body(self) -> ComposeResult:
        yield self._sheet

    async def read(self) -> None:
        ledger, period = self.shared.locations.ledger, self.shared.period
        if not self._counted or self._counted.period != period:
            self._counted = self._slices = None
            self._sheet.show([], "Counting…")
        statistics = await read_overview(ledger, period)
        # Each part is shown as soon as it is read. Until then, the last one that was read stays.
        self._take(Counted(period, statistics, self._counted.scores if self._counted else {}))
        histories = await read_scores(ledger, period)
        scores = {source: history.histograms(BANDS) for source, history in histories.items()}
        self._take(Counted(period, statistics, scores))
        if self._slices is None:
            self._take_slices(await read_slice_effects(ledger, period))
        self._take_slices(await read_slices(ledger, period))

    def _take_slices(self, slices: dict[str, Tally]) -> None:
        if slices != self._slices:
            self._slices = slices
            self._draw()

    def _take(self, counted: Counted) -> None:
        if counted != self._counted:
            self._counted = counted
            self._draw()
            self.refresh_bindings()

    @property
    def _marked_score(self) -> tuple[Source, str] | None:
        scores = self._counted.scores if self._counted else {}
        all_of_them = [(source, name) for source, by_name in scores.items() for name in by_name]
        return all_of_them[self._score_number % len(all_of_them)] if all_of_them else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("tune", "next_score"):
            return self._marked_score is not None
        return super().check_action(action, parameters)

    def action_next_score(self) -> None:
        self._score_number += 1
        self._draw()
        for number, line in enumerate(self._sheet.items):
            if blocks.CHOSEN in line.plain:
                self._sheet.reveal(number)

    async def action_tune(self) -> None:
        self.shared.bar_to_tune = self._marked_score
        await self.app.run_action("open('Tuning')")

    def load_failed(self) -> None:
        self._counted = None
        self._sheet.show([])

    def filter_changed(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if not (counted := self._counted) or not self.size.width:
            return
        count, width = blocks.column_layout(self.size.width - 3)
        statistics = counted.statistics.model_copy(update={"slices": self._slices or {}})
        abbreviate = self.shared.locations.abbreviate
        sections = report.sections(statistics, self.search)
        if "Projects" in sections:
            sections["Projects"] = [
                each._replace(label=abbreviate(each.label)) for each in sections["Projects"]
            ]
        slices = blocks.counts(report.COMMANDS, sections.pop(report.COMMANDS, []), width)
        if self._slices is None and statistics.total.requests:
            slices = [marks.heading(report.COMMANDS), Content.styled("Counting…", MUTED)]
        if self.search:
            self._sheet.show(slices, "No command matches.", keep=False)
        else:
            shown = [*self._overview(counted, sections, width), slices]
            self._sheet.show(blocks.in_columns(shown, count, width), _NOTHING)

    def _overview(
        self, counted: Counted, sections: dict[str, list[report.Count]], width: int
    ) -> list[Block]:
        statistics, total = counted.statistics, counted.statistics.total
        marked = self._marked_score
        features = [
            _figures("Other features", report.feature_headlines(statistics), width),
            *(blocks.counts(*each, width) for each in report.feature_sections(statistics).items()),
        ]
        if not total.requests:
            return features
        return [
            _figures("Approvals", report.headlines(total), width),
            blocks.days(statistics.days, counted.period.days, width),
            *(blocks.counts(*each, width) for each in sections.items()),
            *(
                blocks.bands(
                    f"Scores of {source.label}",
                    scores,
                    QUESTION_NAMES,
                    width,
                    chosen=marked[1] if marked and marked[0] == source else "",
                )
                for source, scores in counted.scores.items()
            ),
            blocks.bands(
                "The judge's deciding score",
                dict(sorted(total.confidence_bands.items())),
                _JUDGMENTS,
                width,
            ),
            *features,
        ]


def _figures(title: str, figures: list[tuple[str, str]], width: int) -> Block:
    lines = fact_lines([(label, Content(value)) for label, value in figures], width)
    return [marks.heading(title), *lines.split("\n")] if figures else []
