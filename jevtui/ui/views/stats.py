"""Stats: what was decided, by project and period."""

import asyncio
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from jevtui.ledger import report
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import Source, read_scores
from jevtui.ledger.statistics import BANDS, Statistics, read_statistics
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets import blocks
from jevtui.ui.widgets.blocks import Block
from jevtui.ui.widgets.rows import Sheet
from jevtui.ui.widgets.verdict import QUESTION_NAMES

_JUDGMENTS = {"approve": "approved", "unclear": "unsure", "refuse": "refused"}
_NOTHING = "No verdicts in this period. Press p for a longer one, or w for another project."


class Counted(NamedTuple):
    period: Period
    statistics: Statistics
    # And then by question.
    scores: dict[Source, dict[str, list[int]]]


class StatsView(PeriodView):
    FILTER_HINT = "Filter the slices, such as git push"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._sheet = Sheet()
        self._counted: Counted | None = None

    @property
    def main(self) -> Widget:
        return self._sheet

    def body(self) -> ComposeResult:
        yield self._sheet

    async def read(self) -> None:
        ledger, period = self.shared.locations.ledger, self.shared.period
        if not self._counted or self._counted.period != period:
            self._counted = None
            self._sheet.show([], "Counting…")
        statistics, histories = await asyncio.gather(
            read_statistics(ledger, period), read_scores(ledger, period)
        )
        scores = {source: history.histograms(BANDS) for source, history in histories.items()}
        counted = Counted(period, statistics, scores)
        if counted != self._counted:
            self._counted = counted
            self._draw()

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
        statistics, abbreviate = counted.statistics, self.shared.locations.abbreviate
        sections = report.sections(statistics, self.search)
        if "Projects" in sections:
            sections["Projects"] = [
                each._replace(label=abbreviate(each.label)) for each in sections["Projects"]
            ]
        slices = blocks.counts("Slices", sections.pop("Slices", []), width)
        if self.search:
            self._sheet.show(slices, "No slice matches.", keep=False)
        else:
            shown = [*self._overview(counted, sections, width), slices]
            self._sheet.show(blocks.in_columns(shown, count, width), _NOTHING)

    def _overview(
        self, counted: Counted, sections: dict[str, list[report.Count]], width: int
    ) -> list[Block]:
        statistics, total = counted.statistics, counted.statistics.total
        features = [
            _figures("Other features", report.feature_headlines(statistics)),
            *(blocks.counts(*each, width) for each in report.feature_sections(statistics).items()),
        ]
        if not total.requests:
            return features
        return [
            _figures("Approvals", report.headlines(total)),
            blocks.days(statistics.days, counted.period.days, width),
            *(blocks.counts(*each, width) for each in sections.items()),
            *(
                blocks.bands(f"Scores of {source.label}", scores, QUESTION_NAMES, width)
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


def _figures(title: str, figures: list[tuple[str, str]]) -> Block:
    lines = [marks.plain(f"{label:<14} ", MUTED) + Content(value) for label, value in figures]
    return [marks.heading(title), *lines] if lines else []
