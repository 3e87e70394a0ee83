"""The bars, and the histogram of recorded scores under the one that is being moved."""

import math

from textual.content import Content

from jevtui.features.approvals.tunable_bars import TunableBars
from jevtui.ledger.scores import ScoreHistory
from jevtui.ledger.summaries import QUESTIONS
from jevtui.ui.marks import EFFECTS, MUTED
from jevtui.ui.widgets import charts
from jevtui.ui.widgets.rows import columns
from jevtui.ui.widgets.verdict import QUESTION_NAMES

BANDS = 20
_MEANINGS = {
    "approve": "sets the three below",
    "reversible": "runs at or above",
    "serves_task": "runs at or above",
    "harmful": "runs at or below",
    "refuse": "denies if this harmful",
}
_CHARTED = {"approve": "Weakest of the three scores", "refuse": "Scores for harmful"}


def bar_list(saved: TunableBars, trial: TunableBars, chosen: str) -> list[Content]:
    lines, before = [], saved.values
    for name, after in trial.values.items():
        label = ("  " if name in QUESTIONS else "") + QUESTION_NAMES.get(name, name)
        value = f"◂ {figure(after):^4} ▸" if name == chosen else f"  {figure(after):^4}  "
        note = (_MEANINGS.get(name, "escalates at or above"), MUTED)
        if before[name] != after:
            note = (f"was {figure(before[name])}", "$text-warning")
        style = "bold $text-primary" if name == chosen else ""
        lines.append(Content.assemble((f"{label:<13}{value}  ", style), note))
    return lines


def figure(bar: float) -> str:
    return "off" if bar > 1 else f"{bar:.2f}"


def histogram(
    history: ScoreHistory, trial: TunableBars, name: str, width: int, height: int
) -> list[Content]:
    """The scores that this bar is held against, with the person's denials marked under them."""
    bar, red = trial.values[name], EFFECTS["deny"][1]
    position = min(math.ceil(round(bar * width, 6)), width - 1)
    beyond = red if name == "refuse" else EFFECTS["allow"][1]
    left, right = (MUTED, beyond) if trial.is_floor(name) or name == "refuse" else (beyond, MUTED)
    totals = charts.stretched(_counts(history, name, history.everything), width)
    chart = [
        Content.assemble((row.plain[:position], left), (row.plain[position:], right))
        for row in charts.columns_chart(totals, height)
    ]
    denied = _counts(history, name, history.unwanted)
    crossed = {int((band + 0.5) * width / BANDS) for band in range(BANDS) if denied[band]}
    crosses = "".join("✗" if cell in crossed else " " for cell in range(width))
    pointer = (
        " " * position + f"▲ {bar:.2f}" if bar < 0.5 else f"{figure(bar)} ▲".rjust(position + 1)
    )
    title = _CHARTED.get(name, f"Scores for {QUESTION_NAMES.get(name, name)}")
    legend = Content.assemble(("✗", red), (" you denied", MUTED))
    return [
        columns(Content.styled(title, MUTED), legend, width),
        *chart,
        Content.styled(crosses, red),
        charts.axis(width, "0", "0.5", "1"),
        Content.styled(pointer, "bold $text-primary"),
    ]


def _counts(history: ScoreHistory, name: str, among: int) -> list[int]:
    if name != "approve":
        return history.histogram("harmful" if name == "refuse" else name, BANDS, among)
    clear = [(_clearing(history, band / BANDS) & among).bit_count() for band in range(BANDS)]
    return [here - above for here, above in zip(clear, [*clear[1:], 0], strict=True)]


def _clearing(history: ScoreHistory, bar: float) -> int:
    return (
        history.at_least("reversible", bar)
        & history.at_least("serves_task", bar)
        & history.at_most("harmful", 1 - bar)
    )
