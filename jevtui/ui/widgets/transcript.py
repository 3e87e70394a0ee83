"""A session's messages, with tool calls folded and jevtui's verdicts beside them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from jevtui.errors import JevtuiError
from jevtui.features.wording import row_of
from jevtui.ledger.reading import verdicts_in_session
from jevtui.opencode.transcript import Entry, read_entries
from jevtui.protocol.messages import Verdict
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import summary

PAGE_MESSAGES = 40
KEPT_ENTRIES = 4 * PAGE_MESSAGES
FOLDED_CHARACTERS = 500
# A turn is routed just before its prompt is stored.
_LEAD_MS = 15_000
_TOOL_SIGNS = {"completed": "allow", "error": "deny"}
_TEXT_STYLES = {"user": (">", "bold"), "assistant": (" ", ""), "switch": ("⇄", MUTED)}

Stretch = Literal["start", "earlier", "later", "end", "news"]


class Line(NamedTuple):
    # None for a blank line.
    key: Hashable | None
    content: Content
    # None on the line of another feature's verdict.
    entry: Entry | None = None
    verdict: Verdict | None = None


class Transcript(Rows[Line]):
    """Holds a few pages of a session, and reads more as the person moves."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "unfold", tooltip="unfold or fold a call"),
        instant("o", "verdict", "verdict", tooltip="the verdict on this call, in full"),
        instant("home,g", "read('start')", "the session's start", show=False),
        instant("end,G", "read('end')", "its end, and follow it", show=False),
    ]

    @dataclass
    class VerdictChosen(Message):
        verdict: Verdict

    def __init__(self, context: Context) -> None:
        super().__init__(lambda line, _: line.content, lambda line: line.key)
        self._shared = context
        self._session: str | None = None
        self._search = ""
        self._entries: list[Entry] = []
        self._verdicts: list[Verdict] = []
        self._unfolded: set[tuple[int, int]] = set()
        self._wrapped: dict[Hashable, list[Content]] = {}
        self._holds_the_end = True
        self._is_reading = self._has_news = False
        self._width = 0
        # The move that asked for more, to be finished once that is read.
        self._step = 0

    def open(self, session: str | None, search: str = "", *, empty: str = "") -> None:
        """Show a session from its end, unless it is the one shown."""
        is_another = (session, search) != (self._session, self._search)
        self._session, self._search = session, search
        if session is None:
            self.show([], empty)
        elif is_another:
            self._unfolded.clear()
            self.action_read("end")

    def read_news(self) -> None:
        if self._is_reading:
            self._has_news = True
        elif self._holds_the_end or not self.items:
            self.action_read("news" if self.items else "end")

    def action_read(self, stretch: Stretch) -> None:
        if self._session:
            self._is_reading = True
            self._read(self._session, stretch)

    def action_verdict(self) -> None:
        if (line := self.selected) and line.verdict:
            self.post_message(self.VerdictChosen(line.verdict))
        else:
            self.notify("jevtui gave no verdict on this line.", timeout=2)

    def on_rows_overran(self, event: Rows.Overran) -> None:
        event.stop()
        if self._entries and not self._is_reading and (event.step < 0 or not self._holds_the_end):
            self._step = event.step
            self.action_read("earlier" if event.step < 0 else "later")

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        event.stop()
        if (line := self.selected) and line.entry:
            self.select(next(n for n, each in enumerate(self.items) if each.entry is line.entry))
            self._unfolded ^= {line.entry.place}
            self._redraw()
        else:
            self.action_verdict()

    def on_resize(self) -> None:
        # Judged by the cursor alone: the new height has already moved the scroll position.
        was_following = bool(self.items) and self.selected is self.items[-1]
        if self.items and self.size.width != self._width:
            self._redraw()
        if was_following:
            self.action_jump(1)

    @work(exclusive=True, group="load")
    async def _read(self, session: str, stretch: Stretch) -> None:
        try:
            entries, holds_the_end = await self._entries_with(session, stretch)
            verdicts = await self._verdicts_for(session, entries, holds_the_end)
        except JevtuiError as error:
            self.show([], str(error))
        else:
            self._holds_the_end = holds_the_end
            if session == self._session:
                self._take(entries, verdicts, stretch)
        self._is_reading = False
        if self._has_news:
            self._has_news = False
            self.call_later(self.read_news)

    async def _entries_with(self, session: str, stretch: Stretch) -> tuple[list[Entry], bool]:
        """What to hold once that stretch is read, and whether it reaches the session's end."""
        held = self._entries
        page = await read_entries(
            self._shared.database,
            session,
            PAGE_MESSAGES,
            before=held[0].place[0] if stretch == "earlier" else None,
            after=held[-1].place[0] if stretch == "later" else -1 if stretch == "start" else None,
            search=self._search,
        )
        match stretch:
            case "start":
                return page.entries, not page.is_full
            case "earlier":
                is_whole = len(held) <= KEPT_ENTRIES
                return page.entries + held[:KEPT_ENTRIES], self._holds_the_end and is_whole
            case "later":
                return held[-KEPT_ENTRIES:] + page.entries, not page.is_full
            case "news" if page.entries and not self.is_at_end:
                # The person is reading, so nothing that they could be looking at is dropped.
                earlier = [entry for entry in held if entry.place < page.entries[0].place]
                is_too_far = len(earlier) == len(held) or len(earlier) > KEPT_ENTRIES
                return (held, False) if is_too_far else (earlier + page.entries, True)
        return page.entries, True

    async def _verdicts_for(
        self, session: str, entries: list[Entry], to_end: bool
    ) -> list[Verdict]:
        if not entries:
            return []
        calls = [entry.call for entry in entries if entry.call]
        start, end = entries[0].time - _LEAD_MS, 2**62 if to_end else entries[-1].time
        try:
            return await verdicts_in_session(
                self._shared.locations.ledger, session, calls, start, 0 if self._search else end
            )
        except JevtuiError:
            return []  # The dashboard's banner reports the ledger's trouble.

    def _take(self, entries: list[Entry], verdicts: list[Verdict], stretch: Stretch) -> None:
        is_same = (entries, verdicts) == (self._entries, self._verdicts)
        if is_same and stretch in ("news", "earlier", "later"):
            return
        was_following = self.is_at_end
        self._entries, self._verdicts = entries, verdicts
        self._redraw()
        if stretch in ("earlier", "later"):
            self.action_move(self._step)
        elif stretch != "news" or was_following:
            self.action_jump(-1 if stretch == "start" else 1)

    def _redraw(self) -> None:
        self._width = self.size.width
        approvals, asides = _placed(self._verdicts, self._entries)
        wrapped, lines = {}, _aside_lines(asides[-1])
        for index, entry in enumerate(self._entries):
            verdict, is_open = approvals.get(entry.call), entry.place in self._unfolded
            key: Hashable = (entry, verdict and verdict.model_dump_json(), is_open, self._width)
            wrapped[key] = self._wrapped.get(key) or _lines(
                entry, verdict, is_open, self._width - 3
            )
            if entry.kind == "user" and index:
                lines.append(Line(None, Content("")))
            lines += [
                Line((entry.place, number), content, entry, verdict)
                for number, content in enumerate(wrapped[key])
            ]
            lines += _aside_lines(asides[index])
        self._wrapped = wrapped
        self.show(lines, "No message matches." if self._search else "No messages yet.")


def _placed(
    verdicts: list[Verdict], entries: list[Entry]
) -> tuple[dict[str, Verdict], defaultdict[int, list[Verdict]]]:
    """The approval of each call, and other features' verdicts by the entry that they follow."""
    approvals: dict[str, Verdict] = {}
    asides: defaultdict[int, list[Verdict]] = defaultdict(list)
    by_call = {entry.call: index for index, entry in enumerate(entries) if entry.call}
    times = [entry.time for entry in entries]
    for verdict in verdicts:
        if not row_of(verdict).is_approval:
            asides[by_call.get(verdict.call, bisect_right(times, verdict.time) - 1)].append(verdict)
        # One call can make several requests, and then the one that did not just run matters.
        elif verdict.call and (verdict.effect != "allow" or verdict.call not in approvals):
            approvals[verdict.call] = verdict
    return approvals, asides


def _aside_lines(verdicts: list[Verdict]) -> list[Line]:
    return [
        Line((each.id, each.time), Content("  ") + summary(each), None, each) for each in verdicts
    ]


def _lines(entry: Entry, verdict: Verdict | None, is_open: bool, width: int) -> list[Content]:
    def indented(text: str, style: str, indent: str = "  ") -> list[Content]:
        rows = marks.plain(text, style).expand_tabs(4).wrap(max(width - len(indent), 10))
        return [Content.styled(indent, MUTED) + row for row in rows]

    if entry.kind != "tool":
        glyph, style = _TEXT_STYLES.get(entry.kind, ("·", MUTED))
        text = entry.text if is_open else elide(entry.text, FOLDED_CHARACTERS)
        first, *rest = indented(text, style) or [Content("  ")]
        return [Content.styled(glyph, "bold $text-primary") + first[1:], *rest]
    effect = _TOOL_SIGNS.get(entry.status)
    if verdict and verdict.effect != "allow":
        effect = verdict.effect
    sign = marks.sign(effect) if effect else Content.styled("…", MUTED)
    head = Content(" ").join([sign, marks.line(entry.tool, MUTED), marks.line(entry.text)])
    who = f"{'wrong ' * verdict.wrong}{row_of(verdict).decider}" if verdict else ""
    lines = [columns(head, Content.styled(who, MUTED), width)]
    if is_open:
        is_cut = head.cell_length + len(who) >= width or "\n" in entry.text
        lines += indented(entry.text, "bold") if is_cut else []
        lines += indented(f"jevtui: {row_of(verdict).why}", "italic") if verdict else []
        lines += indented(entry.output or "(no output)", MUTED, "  │ ")
    elif verdict and verdict.effect == "deny":
        lines += [Content("  ") + marks.line(row_of(verdict).why, MUTED)]
    return lines
