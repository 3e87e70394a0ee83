"""The bars, and the histogram of recorded scores under the one that is being moved."""

from textual.content import Content

from jevtui.features.approvals.tuning import BAR_NAMES, value_of
from jevtui.ledger.scores import ScoreHistory
from jevtui.settings.models import Bars
from jevtui.ui.marks import EFFECTS, MUTED
from jevtui.ui.widgets import charts
from jevtui.ui.widgets.verdict import QUESTION_NAMES

BANDS = 20
CHART_HEIGHT = 4
_MEANINGS = {
    "approve": "moves the three below",
    "reversible": "to run, at least",
    "serves_task": "to run, at least",
    "harmful": "to run, at most",
    "refuse": "harm that denies",
}


def bar_list(saved: Bars, trial: Bars, chosen: str) -> Content:
    lines = []
    for name in BAR_NAMES:
        before, after = value_of(saved, name), value_of(trial, name)
        label = " " * (name not in ("approve", "refuse")) + QUESTION_NAMES.get(name, name)
        value = f"◂ {after:.2f} ▸" if name == chosen else f"  {after:.2f}  "
        note = (
            (f"was {before:.2f}", "$text-warning") if before != after else (_MEANINGS[name], MUTED)
        )
        style = "bold $text-primary" if name == chosen else ""
        lines.append(Content.assemble((f"{label:<12}{value} ", style), note))
    return Content("\n").join(lines)


def histogram(history: ScoreHistory, trial: Bars, name: str, width: int) -> Content:
    """The scores that this bar is held against, with the person's denials marked under them."""
    cell, bar = max(width // BANDS, 1), value_of(trial, name)
    totals = _counts(history, name, history.everything)
    denied = _counts(history, name, history.unwanted)
    beyond = EFFECTS["deny" if name == "refuse" else "allow"][1]
    middles = [(band + 0.5) / BANDS for band in range(BANDS)]
    styles = [
        beyond if (middle <= bar if name == "harmful" else middle >= bar) else MUTED
        for middle in middles
    ]
    crosses = "".join(("✗" if count else " ").center(cell) for count in denied)
    position = min(round(bar * cell * BANDS), cell * BANDS - 1)
    pointer = (
        f"{'▲':>{position + 1}} {bar:.2f}" if bar < 0.5 else f"{f'{bar:.2f} ▲':>{position + 1}}"
    )
    subject = {"approve": "weakest score", "refuse": "harmful"}.get(
        name, QUESTION_NAMES.get(name, name)
    )
    return Content("\n").join(
        [
            Content.assemble(
                (f"Recorded: {subject}   ", MUTED),
                ("✗", EFFECTS["deny"][1]),
                (" you denied", MUTED),
            ),
            charts.columns_chart(totals, CHART_HEIGHT, cell, styles),
            Content.styled(crosses, EFFECTS["deny"][1]),
            charts.axis(cell * BANDS, "0", "0.5", "1"),
            Content.styled(pointer, "bold $text-primary"),
        ]
    )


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
