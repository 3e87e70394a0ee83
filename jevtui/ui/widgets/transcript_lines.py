"""How a session's entries and jevtui's verdicts look in a transcript."""

from textual.content import Content

from jevtui.features.row import relative_paths
from jevtui.features.wording import row_of
from jevtui.opencode.transcript import Entry
from jevtui.protocol.messages import Verdict
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import columns
from jevtui.ui.widgets.verdict import clock_or_age, request_line, sign_of, summary

FOLDED_CHARACTERS = 500
_ROOM_FOR_TIMES = 64
_TEXT_STYLES = {"user": (">", "bold"), "assistant": (" ", ""), "switch": ("⇄", MUTED)}


def entry_lines(
    entry: Entry, verdict: Verdict | None, folder: str, width: int, *, is_open: bool
) -> list[Content]:
    """Paths are shown relative to the verdict's project, or else to `folder`."""
    if entry.kind != "tool":
        glyph, style = _TEXT_STYLES.get(entry.kind, ("·", MUTED))
        text = entry.text if is_open else elide(entry.text, FOLDED_CHARACTERS)
        first, *rest = _indented(text, style, width) or [Content("  ")]
        return [Content.styled(glyph, "bold $text-primary") + first[1:], *rest]
    subject = relative_paths(entry.tool, entry.text, verdict.project if verdict else folder)
    subject = relative_paths(entry.tool, subject, folder)
    failure = failure_of(entry, verdict)
    head = _call_sign(entry, verdict) + " " + request_line(entry.tool, subject)
    tag = Content(" ").join(filter(None, [marks.line(failure, "$text-warning"), _tag(verdict)]))
    lines = [_row(head, tag, entry.time, width)]
    if not is_open:
        return lines + _reason(verdict, width)
    if head.plain not in lines[0].plain or "\n" in entry.text:
        lines += _indented(entry.text, "bold", width)
    if verdict:
        lines += _indented(f"jevtui: {row_of(verdict).why}", "italic", width)
    return lines + _indented(entry.output or "(no output)", MUTED, width, "  │ ")


def verdict_lines(verdict: Verdict, origin: str, width: int) -> list[Content]:
    """One that has no call to stand beside. `origin` says so if it is another session's."""
    tag = Content(" · ").join(filter(None, [marks.line(origin, MUTED), _tag(verdict)]))
    return [_row(summary(verdict), tag, verdict.time, width), *_reason(verdict, width)]


def failure_of(entry: Entry, verdict: Verdict | None) -> str:
    """OpenCode stores a call that was not let run as an error too, but that is no failure."""
    return "" if verdict and verdict.effect != "allow" else entry.failure


def _call_sign(entry: Entry, verdict: Verdict | None) -> Content:
    if verdict and verdict.effect != "allow":
        return sign_of(verdict)
    if entry.failure:
        return marks.WARNING
    return marks.sign("allow") if entry.status == "completed" else Content.styled("…", MUTED)


def _tag(verdict: Verdict | None) -> Content:
    if verdict is None:
        return Content("")
    tag = marks.line(row_of(verdict).tag, MUTED)
    return Content(" ").join(filter(None, [marks.WRONG if verdict.wrong else None, tag]))


def _row(head: Content, tag: Content, time: int, width: int) -> Content:
    if width >= _ROOM_FOR_TIMES:
        tag += Content.styled(f" {clock_or_age(time):>5}", MUTED)
    return columns(head, tag, width) if tag else head.truncate(width, ellipsis=True)


def _reason(verdict: Verdict | None, width: int) -> list[Content]:
    if verdict and (row := row_of(verdict)).is_worth_explaining:
        return [Content("  ") + marks.line(row.why, MUTED).truncate(width - 2, ellipsis=True)]
    return []


def _indented(text: str, style: str, width: int, indent: str = "  ") -> list[Content]:
    rows = marks.plain(text, style).expand_tabs(4).wrap(max(width - len(indent), 10))
    return [Content.styled(indent, MUTED) + row for row in rows]
