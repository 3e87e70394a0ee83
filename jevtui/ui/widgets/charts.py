"""Charts made of text."""

from collections.abc import Mapping, Sequence

from textual.content import Content

from jevtui.ui.marks import EFFECTS, MUTED

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(parts: Mapping[str, int], largest: int, width: int) -> Content:
    """A bar whose parts take their effects' colours. Any count above zero shows."""
    pieces = [
        Content.styled(
            "━" * max(round(width * count / largest), 1), EFFECTS.get(effect, ("", "$primary"))[1]
        )
        for effect, count in sorted(parts.items(), key=lambda part: _order(part[0]))
        if count
    ]
    return Content("").join(pieces).truncate(width, pad=True)


def _order(effect: str) -> int:
    return list(EFFECTS).index(effect) if effect in EFFECTS else 0


def stretched(values: Sequence[int], width: int) -> list[int]:
    """The values spread over `width` cells, which is at least as many."""
    return [values[cell * len(values) // width] for cell in range(width)]


def columns_chart(values: Sequence[int], height: int) -> list[Content]:
    """One column for each value. Any value above zero shows."""
    largest = max(max(values, default=0), 1)
    levels = [max(round(8 * height * value / largest), 1) if value else 0 for value in values]
    rows = (
        "".join(_EIGHTHS[min(max(level - 8 * row, 0), 8)] for level in levels)
        for row in reversed(range(height))
    )
    return [Content.styled(row, "$primary") for row in rows]


def axis(width: int, *labels: str) -> Content:
    """Labels at the left, the right and, if there are three, the middle."""
    first, *middle, last = labels
    between = "".join(middle).center(max(width - len(first) - len(last), 0))
    return Content.styled(f"{first}{between}{last}", MUTED)


def meter(value: float, cells: int, colour: str) -> Content:
    filled = round(value * cells)
    return Content.assemble(("━" * filled, colour), ("┄" * (cells - filled), MUTED))
