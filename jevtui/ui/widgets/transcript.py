"""A session's messages, with tool calls folded and jevtui's verdicts beside them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from cachetools import LRUCache
from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from jevtui.errors import JevtuiError
from jevtui.features.wording import row_of
from jevtui.ledger.reading import verdicts_in_session
from jevtui.opencode.sessions import Session
from jevtui.opencode.transcript import Entry, read_entries
from jevtui.protocol.messages import Verdict
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.transcript_lines import entry_lines, verdict_lines

PAGE_MESSAGES = 40
KEPT_ENTRIES = 4 * PAGE_MESSAGES
KEPT_DRAWINGS = 600
# A turn is routed just before its prompt is stored.
_LEAD_MS = 15_000

Stretch = Literal["start", "earlier", "later", "end", "news"]


class Line(NamedTuple):
    # None for a blank line.
    key: Hashable | None
    content: Content
    # None on the line of a verdict that stands by itself.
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
        self._search = self._folder = self._why_empty = ""
        self._entries: list[Entry] = []
        self._verdicts: list[Verdict] = []
        self._unfolded: set[tuple[int, int]] = set()
        self._drawn: LRUCache[Hashable, list[Line]] = LRUCache(KEPT_DRAWINGS)
        self._holds_the_end = True
        self._is_reading = self._has_news = False
        self._width = 0
        # The move that asked for more, to be finished once that is read.
        self._step = 0

    def open(self, session: Session | None, search: str = "", *, empty: str = "") -> None:
        """Show a session from its end, unless it is the one shown. `empty` is for no session."""
        is_another = (session and session.id, search) != (self._session, self._search)
        self._session, self._search = session.id if session else None, search
        if session is None:
            self._clear(empty)
        elif is_another:
            self._folder = session.directory
            self._unfolded.clear()
            self.action_read("end")

    def _clear(self, why: str) -> None:
        was_following = self.is_at_end
        self._entries, self._verdicts, self._why_empty = [], [], why
        self._holds_the_end = True
        self._redraw()
        if was_following:
            self.action_jump(1)

    def read_news(self) -> None:
        if self._is_reading:
            self._has_news = True
        elif self._holds_the_end or not self._entries:
            self.action_read("news" if self._entries else "end")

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
            self.select(next(n for n, each in enumerate(self.items) if each.entry == line.entry))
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
            if stretch == "end" and self._search:
                await self._show_newest_match(session)
            entries, holds_the_end = await self._entries_with(session, stretch)
            verdicts = await self._verdicts_for(session, entries, holds_the_end)
        except JevtuiError as error:
            self._clear(str(error))
        else:
            self._holds_the_end = holds_the_end
            if session == self._session:
                self._take(entries, verdicts, stretch)
        self._is_reading = False
        if self._has_news:
            self._has_news = False
            self.call_later(self.read_news)

    async def _show_newest_match(self, session: str) -> None:
        """A whole page of matches may take a scan of the whole session."""
        page = await read_entries(self._shared.database, session, 1, search=self._search)
        if session == self._session:
            self._take(page.entries, [], "end")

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
        self._why_empty = "No message matches." if self._search else "No messages yet."
        self._redraw()
        if stretch in ("earlier", "later"):
            self.action_move(self._step)
        elif stretch != "news" or was_following:
            self.action_jump(-1 if stretch == "start" else 1)

    def _verdicts_to_place(self) -> list[Verdict]:
        return self._verdicts

    def _origin_of(self, verdict: Verdict) -> str:
        return ""

    def _present(self, lines: list[Line], empty: str) -> None:
        self.show(lines, empty)

    def _redraw(self) -> None:
        self._width = self.size.width
        approvals, asides = _placed(self._verdicts_to_place(), self._entries, self._session)
        lines = self._aside_lines(asides[-1])
        for index, entry in enumerate(self._entries):
            if entry.kind == "user" and lines:
                lines.append(Line(None, Content("")))
            lines += self._entry_lines(entry, approvals.get(entry.call))
            lines += self._aside_lines(asides[index])
        self._present(lines, self._why_empty)

    def _entry_lines(self, entry: Entry, verdict: Verdict | None) -> list[Line]:
        is_open = entry.place in self._unfolded
        key = (entry, verdict and _version(verdict), is_open, self._folder, self._width)
        if key not in self._drawn:
            drawn = entry_lines(entry, verdict, self._folder, self._width - 3, is_open=is_open)
            self._drawn[key] = [
                Line((entry.place, number), content, entry, verdict)
                for number, content in enumerate(drawn)
            ]
        return self._drawn[key]

    def _aside_lines(self, verdicts: list[Verdict]) -> list[Line]:
        lines = []
        for verdict in verdicts:
            origin = self._origin_of(verdict)
            key = (_version(verdict), origin, self._width)
            if key not in self._drawn:
                self._drawn[key] = [
                    Line((verdict.id, verdict.time, number), content, None, verdict)
                    for number, content in enumerate(
                        verdict_lines(verdict, origin, self._width - 3)
                    )
                ]
            lines += self._drawn[key]
        return lines


def _version(verdict: Verdict) -> Hashable:
    """Changes whenever the verdict does."""
    return verdict.id, verdict.time, verdict.effect, verdict.ending, verdict.ended, verdict.wrong


def _placed(
    verdicts: list[Verdict], entries: list[Entry], session: str | None
) -> tuple[dict[str, Verdict], defaultdict[int, list[Verdict]]]:
    """The approval of each call, and all other verdicts by the entry that they follow."""
    approvals: dict[str, Verdict] = {}
    asides: defaultdict[int, list[Verdict]] = defaultdict(list)
    by_call = {entry.call: index for index, entry in enumerate(entries) if entry.call}
    times = [entry.time for entry in entries]
    for verdict in verdicts:
        index = by_call.get(verdict.call) if verdict.session == session else None
        if index is None:
            asides[bisect_right(times, verdict.time) - 1].append(verdict)
        elif not row_of(verdict).is_approval:
            asides[index].append(verdict)
        # One call can make several requests, and then the one that did not just run matters.
        elif verdict.call not in approvals or not _just_ran(verdict):
            approvals[verdict.call] = verdict
    return approvals, asides


def _just_ran(verdict: Verdict) -> bool:
    return verdict.effect == "allow" and not verdict.waited_as
