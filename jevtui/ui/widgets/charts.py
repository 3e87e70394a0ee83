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


def columns_chart(values: Sequence[int], height: int, cell: int, styles: Sequence[str]) -> Content:
    """One column of `cell` characters for each value."""
    largest = max(max(values, default=0), 1)
    levels = [max(round(8 * height * value / largest), 1) if value else 0 for value in values]
    return Content("\n").join(
        Content.assemble(
            *(
                (_EIGHTHS[min(max(level - 8 * row, 0), 8)] * cell, style)
                for level, style in zip(levels, styles, strict=True)
            )
        )
        for row in reversed(range(height))
    )


def axis(width: int, *labels: str) -> Content:
    """Labels at the left, the right and, if there are three, the middle."""
    first, *middle, last = labels
    between = "".join(middle).center(max(width - len(first) - len(last), 0))
    return Content.styled(f"{first}{between}{last}", MUTED)


def meter(value: float, cells: int, colour: str) -> Content:
    filled = round(value * cells)
    return Content.assemble(("━" * filled, colour), ("┄" * (cells - filled), MUTED))
