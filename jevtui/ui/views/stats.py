"""Stats: what was decided, by project and period."""

import time
from datetime import UTC, datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jevtui.ledger import report
from jevtui.ledger.reading import DAY_MS
from jevtui.ledger.scores import QUESTIONS, read_scores
from jevtui.ledger.statistics import BANDS, Statistics, read_statistics
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.widgets import charts
from jevtui.ui.widgets.verdict import QUESTION_NAMES

COLUMN_WIDTH = 46
_GAP = 4
_JUDGMENTS = {"approve": "approved", "unclear": "unsure", "refuse": "refused"}
Block = list[Content]


class Page(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", "scroll down", show=False),
        Binding("k", "scroll_up", "scroll up", show=False),
    ]


class StatsView(PeriodView):
    FILTER_HINT = "Filter the slices"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._text = Static()
        self._page = Page(self._text)
        self._statistics: Statistics | None = None
        self._score_bands: dict[str, list[int]] = {}

    @property
    def main(self) -> Widget:
        return self._page

    def body(self) -> ComposeResult:
        yield self._page

    async def load(self) -> None:
        self.show_caption("counting…")
        ledger, period = self.shared.locations.ledger, self.shared.period
        statistics = await read_statistics(ledger, period)
        history = await read_scores(ledger, period)
        self._statistics = statistics
        self._score_bands = {question: history.histogram(question, BANDS) for question in QUESTIONS}
        self.show_caption("")
        self._draw()

    def filter_changed(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if not (statistics := self._statistics) or self.size.width < 24:
            return
        if not statistics.total.requests:
            advice = (
                "No verdicts in this period. Press p for a longer one, or w for another project."
            )
            self._text.update(Content.styled(advice, MUTED))
            return
        room = self.size.width - 3
        count = max((room + _GAP) // (COLUMN_WIDTH + _GAP), 1)
        width = (room - _GAP * (count - 1)) // count
        charted = {
            title: self._counts(title, counts, width)
            for title, counts in report.sections(statistics, self.search).items()
        }
        slices = charted.pop("Slices", [Content.styled("No slice matches.", MUTED)])
        blocks = [
            _headlines(statistics),
            _days(statistics.days, self.shared.period.days, width),
            *charted.values(),
            _bands("Scores", self._score_bands, QUESTION_NAMES, width),
            _bands("Deciding score", statistics.total.confidence_bands, _JUDGMENTS, width),
            slices,
        ]
        shown = [slices] if self.search else list(filter(None, blocks))
        self._text.update(_in_columns(shown, count, width))

    def _counts(self, title: str, counts: list[report.Count], width: int) -> Block:
        largest = max(max(count.total for count in counts), 1)
        digits, label_width = len(f"{largest:,}"), min(22, width // 2)
        lines = [_heading(title)]
        for count in counts:
            name = (
                self.shared.locations.abbreviate(count.label)
                if title == "Projects"
                else count.label
            )
            label = marks.line(name).truncate(label_width, ellipsis=True, pad=True)
            bar = charts.bar(count.parts, largest, width - label_width - digits - 2)
            lines.append(Content.assemble(label, f" {count.total:>{digits},} ", bar))
            note = Content.styled(count.note, MUTED).wrap(width - 2) if count.note else []
            lines += [Content("  ") + row for row in note]
        return lines


def _heading(title: str) -> Content:
    return Content.styled(title, "bold $text-primary")


def _headlines(statistics: Statistics) -> Block:
    return [_heading("In short")] + [
        Content.assemble((f"{label:<15}", MUTED), value)
        for label, value in report.headlines(statistics.total)
    ]


def _days(counts: dict[int, int], days: int | None, width: int) -> Block:
    last = int(time.time() * 1000) // DAY_MS
    first = last - days if days else min([*counts, last])
    if last - first < 2:
        return []
    per_column = -(-(last - first + 1) // width)
    starts = range(first, last + 1, per_column)
    values = [sum(counts.get(day + extra, 0) for extra in range(per_column)) for day in starts]
    cell = min(width // len(values), 5)
    chart = charts.columns_chart(values, 3, cell, ["$primary"] * len(values))
    unit = "day" if per_column == 1 else f"{per_column} days"
    labels = [datetime.fromtimestamp(d * 86_400, UTC).strftime("%b %d") for d in (first, last)]
    heading = _heading(f"Requests per {unit}") + Content.styled(f"  at most {max(values):,}", MUTED)
    return [heading, *chart.split("\n"), charts.axis(cell * len(values), *labels)]


def _bands(title: str, bands: dict[str, list[int]], names: dict[str, str], width: int) -> Block:
    if not any(map(sum, bands.values())):
        return []
    cell = max((width - 18) // BANDS, 1)
    lines = [_heading(title)]
    for name, counts in sorted(bands.items()):
        chart = charts.columns_chart(counts, 1, cell, ["$primary"] * BANDS)
        lines.append(
            Content.assemble(f"{names.get(name, name):<11}", chart, (f" {sum(counts):,}", MUTED))
        )
    return [*lines, Content(" " * 11) + charts.axis(cell * BANDS, "0", "0.5", "1")]


def _in_columns(blocks: list[Block], count: int, width: int) -> Content:
    """The blocks in order, filling columns of about equal height."""
    columns: list[Block] = [[] for _ in range(count)]
    target = max(sum(len(block) + 1 for block in blocks) / count, 1)
    placed = 0
    for block in blocks:
        column = columns[min(int((placed + min(len(block), target) / 2) / target), count - 1)]
        column += [*block, Content("")]
        placed += len(block) + 1
    columns = [column for column in columns if column]
    return Content("\n").join(
        Content(" " * _GAP).join(
            (column[row] if row < len(column) else Content("")).truncate(width, pad=True)
            for column in columns
        )
        for row in range(max(map(len, columns)) - 1)
    )
