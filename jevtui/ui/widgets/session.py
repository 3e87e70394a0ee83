"""A session as one line."""

from textual.content import Content

from jevtui.opencode.sessions import Session
from jevtui.secrets.values import scrub
from jevtui.text import ago, compact
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import columns

_SIGNS = {"waiting": ("■", "$text-accent"), "working": ("●", "$text-success"), "idle": ("○", MUTED)}
_ROOM_FOR_MORE = 70


def state_of(session: Session, context: Context) -> str:
    return (
        "waiting" if session.id in context.waiting else "working" if session.is_working else "idle"
    )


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
    is_roomy = width >= _ROOM_FOR_MORE
    right = Content.assemble(
        (when.rjust(7 * is_roomy), colour),
        (f" {compact(session.tokens):>4} {f'${session.cost:.2f}':>6}", MUTED),
    )
    if is_roomy:
        folder = marks.line(session.directory.rpartition("/")[2], MUTED)
        right = folder.truncate(14, ellipsis=True, pad=True) + " " + right
    return columns(left, right, width)
