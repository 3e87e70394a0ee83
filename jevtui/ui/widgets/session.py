"""A session as one line."""

from textual.content import Content

from jevtui.opencode.sessions import Session
from jevtui.secrets.values import scrub
from jevtui.text import ago, compact
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import columns

_SIGNS = {
    "held": marks.EFFECTS["hold"],
    "asked": marks.EFFECTS["ask"],
    "working": ("●", "$text-success"),
    "idle": ("○", MUTED),
}
_ROOM_FOR_MORE = 70


def state_of(session: Session, context: Context) -> str:
    if waiting := context.waiting.get(session.id):
        return "held" if waiting == "hold" else "asked"
    return "working" if session.is_working else "idle"


def session_title(session: Session) -> str:
    return scrub(session.title[:1000]) or "Untitled"


def session_line(session: Session, context: Context, width: int) -> Content:
    state = state_of(session, context)
    glyph, colour = _SIGNS[state]
    indent = "  " * (min(session.depth, 4) - 1) + "└ " if session.depth else ""
    left = Content.assemble(
        (indent, MUTED), (f"{glyph} ", colour), marks.line(session_title(session))
    )
    when = state if state != "idle" else ago(session.updated)
    right = Content.styled(when, colour)
    if width >= _ROOM_FOR_MORE:
        folder = marks.line(session.directory.rpartition("/")[2], MUTED)
        usage = f" {compact(session.tokens):>4} tokens {f'${session.cost:.2f}':>6}"
        right = Content.assemble(
            folder.truncate(10, ellipsis=True, pad=True), (f" {when:>7}", colour), (usage, MUTED)
        )
    return columns(left, right, width)
