"""A card's evidence: the start of each item on the card, and all of it in a dialog."""

from collections.abc import Iterable

from textual.content import Content

from jevtui.protocol.evidence import Evidence
from jevtui.text import counted
from jevtui.ui import marks

LINES_ON_CARD, CHARACTERS_IN_LINE = 8, 200
_NOTE = "bold $text-warning"


def is_clipped(item: Evidence) -> bool:
    is_wide = any(len(line) > CHARACTERS_IN_LINE for line in item.lines)
    return is_wide or len(item.lines) > len(_lines_on_card(item))


def _lines_on_card(item: Evidence) -> tuple[str, ...]:
    # A note that one line is left out would take as much room as that line.
    return item.lines if len(item.lines) == LINES_ON_CARD + 1 else item.lines[:LINES_ON_CARD]


def evidence_blocks(items: Iterable[Evidence], width: int, *, whole: bool = False) -> list[Content]:
    return [_block(item, width, whole) for item in items]


def _block(item: Evidence, width: int, whole: bool) -> Content:
    rows = [marks.plain(item.title, marks.BAD if item.kind == "loss" else "bold $text-primary")]
    digits = len(str(len(item.lines))) if item.kind == "code" else 0
    lines = item.lines if whole else _lines_on_card(item)
    for number, line in enumerate(lines, 1):
        text = marks.plain(line.expandtabs(4) if whole else line[:CHARACTERS_IN_LINE].expandtabs(4))
        if not whole and len(line) > CHARACTERS_IN_LINE:
            text += Content.styled("…", _NOTE)
        # The margin tells the lines of a script from jevtui's own, whatever they say.
        margin = f"{number:>{digits}}│" if digits else "│ "
        room = max(width - len(margin), 10)
        for piece in text.fold(room) if digits else text.wrap(room):
            rows.append(Content.styled(margin, marks.MUTED) + piece)
            margin = f"{'':{digits}}│" if digits else margin
    hidden = len(item.lines) - len(lines)
    notes = [counted(hidden, "more line") if hidden else "", item.cut]
    if note := ", and ".join(filter(None, notes)):
        rows.append(marks.plain(f"[{note}]", _NOTE))
    return Content("\n").join(rows)
