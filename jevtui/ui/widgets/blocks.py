"""The titled charts of Stats, each a list of lines, and their arrangement in columns."""

import time
from datetime import UTC, datetime
from itertools import zip_longest

from textual.content import Content

from jevtui.ledger.reading import DAY_MS
from jevtui.ledger.report import Count
from jevtui.ledger.summaries import BANDS
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets import charts

NARROWEST, WIDEST, GAP = 36, 70, 4
MOST_COLUMNS = 3
_NAME_WIDTH = 13
CHOSEN = "▸"

Block = list[Content]


def column_layout(room: int) -> tuple[int, int]:
    """How many columns fit, and their width."""
    count = min(max((room + GAP) // (NARROWEST + 2 * GAP), 1), MOST_COLUMNS)
    return count, min(max((room - GAP * (count - 1)) // count, 24), WIDEST)


def counts(title: str, listed: list[Count], width: int) -> Block:
    if not listed:
        return []
    if len(listed) == 1 and not listed[0].note:
        # A chart of one bar compares nothing.
        return [marks.heading(title), marks.line(f"{listed[0].label} {listed[0].total:,}")]
    largest = max(max(count.total for count in listed), 1)
    # The figures of all blocks end in one column.
    digits, figures_end = len(f"{largest:,}"), min(28, width * 2 // 3)
    lines = [marks.heading(title)]
    for count in listed:
        label = marks.line(count.label).truncate(figures_end - digits - 1, ellipsis=True, pad=True)
        bar = charts.bar(count.parts if len(listed) > 1 else {}, largest, width - figures_end - 1)
        lines.append(Content.assemble(label, f" {count.total:>{digits},} ", bar))
        if count.note not in ("", f"{count.total:,} ran"):
            lines += [Content("  ") + row for row in marks.line(count.note, MUTED).wrap(width - 2)]
    return lines


def days(by_day: dict[int, int], period: int | None, width: int) -> Block:
    last = int(time.time() * 1000) // DAY_MS
    first = last - period if period else min([*by_day, last])
    if last - first < 2 or len(by_day) < 2:
        return []
    per_column = -(-(last - first + 1) // width)
    starts = range(first, last + 1, per_column)
    values = [sum(by_day.get(day + extra, 0) for extra in range(per_column)) for day in starts]
    span = width - width % len(values)
    chart = charts.columns_chart(charts.stretched(values, span), 3)
    unit = "day" if per_column == 1 else f"{per_column} days"
    labels = [datetime.fromtimestamp(d * 86_400, UTC).strftime("%b %d") for d in (first, last)]
    peak = Content.styled(f"  at most {max(values):,}", MUTED)
    return [marks.heading(f"Requests per {unit}") + peak, *chart, charts.axis(span, *labels)]


def bands(
    title: str,
    by_name: dict[str, list[int]],
    names: dict[str, str],
    width: int,
    *,
    chosen: str = "",
) -> Block:
    """Histograms over 0 to 1. The chosen one is marked."""
    if not any(map(sum, by_name.values())):
        return []
    span = max(width - _NAME_WIDTH, BANDS)
    lines = [marks.heading(title)]
    if chosen:
        lines.append(marks.key_hints(("t", "tune this bar"), ("tab", "next score")))
    for number, (name, values) in enumerate(by_name.items()):
        if number:
            lines.append(Content(""))
        label = f"{names.get(name, name):<{_NAME_WIDTH - 1}}"
        label, style = (
            (CHOSEN + label, "bold $text-primary") if name == chosen else (f"{label} ", "")
        )
        upper, lower = charts.columns_chart(charts.stretched(values, span), 2)
        lines.append(Content.styled(label, style) + upper)
        lines.append(Content.styled(f"{sum(values):<{_NAME_WIDTH},}", MUTED) + lower)
    return [*lines, Content(" " * _NAME_WIDTH) + charts.axis(span, "0", "0.5", "1")]


def in_columns(blocks: list[Block], count: int, width: int) -> Block:
    """The blocks in reading order, in columns that are as short as they can be."""
    spaced = [[*block, Content("")] for block in blocks if block]
    height = max(map(len, spaced), default=0)
    while len(columns := _filled(spaced, height)) > count:
        height += 1
    return [
        Content(" " * GAP).join(cell.truncate(width, ellipsis=True, pad=True) for cell in row)
        for row in zip_longest(*columns, fillvalue=Content(""))
    ][:-1]


def _filled(blocks: list[Block], height: int) -> list[Block]:
    columns: list[Block] = [[]]
    for block in blocks:
        if len(columns[-1]) + len(block) > height:
            columns.append([])
        columns[-1] += block
    return columns
