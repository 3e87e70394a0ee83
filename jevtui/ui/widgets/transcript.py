"""A session's messages, with tool calls folded and jevtui's verdicts beside them."""

from typing import ClassVar, NamedTuple

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from jevtui.errors import JevtuiError
from jevtui.ledger.reading import verdicts_on_calls
from jevtui.opencode.transcript import Entry, read_entries
from jevtui.protocol.messages import Verdict
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import decider, why

PAGE_MESSAGES = 40
FOLDED_CHARACTERS = 500
_TOOL_SIGNS = {"completed": "allow", "error": "deny"}
_TEXT_STYLES = {"user": (">", "bold"), "assistant": (" ", ""), "switch": ("⇄", MUTED)}


class Line(NamedTuple):
    entry: Entry
    number: int
    content: Content


class Transcript(Rows[Line]):
    """Holds one page of a session, or two while the person moves from one to the next."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("home,g", "to_end(-1)", "the session's start", show=False),
        Binding("end,G", "to_end(1)", "its end, and follow it", show=False),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__(lambda line, _: line.content, lambda line: (line.entry.place, line.number))
        self._shared = context
        self._session: str | None = None
        self._search = ""
        self._entries: list[Entry] = []
        self._verdicts: dict[str, Verdict] = {}
        self._unfolded: set[tuple[int, int]] = set()
        self._wrapped: dict[object, list[Line]] = {}
        self._holds_the_end = True
        self._width = 0

    def open(self, session: str | None, search: str = "", *, empty: str = "") -> None:
        if session is None:
            self._session, self._entries = None, []
            self.show([], empty)
        elif (session, search) != (self._session, self._search):
            self._session, self._search = session, search
            self._unfolded.clear()
            self.action_to_end(1)
        elif self._holds_the_end:
            self._load(jump=1 if self._is_following else 0)

    @property
    def _is_following(self) -> bool:
        return not self.items or self.is_at_end

    def action_to_end(self, direction: int) -> None:
        self._load(after=-1 if direction < 0 else None, jump=direction)

    def on_rows_overran(self, event: Rows.Overran) -> None:
        event.stop()
        if self._entries and event.direction < 0:
            self._load(before=self._entries[0].place[0], joins=True)
        elif self._entries and not self._holds_the_end:
            self._load(after=self._entries[-1].place[0], joins=True)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        event.stop()
        if line := self.selected:
            self.select(self.items.index(line) - line.number)
            self._unfolded ^= {line.entry.place}
            self._redraw()

    def on_resize(self) -> None:
        # Judged by the cursor alone: the new height has already moved the scroll position.
        was_following = bool(self.items) and self.selected == self.items[-1]
        if self._entries and self.size.width != self._width:
            self._redraw()
        if was_following:
            self.action_jump(1)

    @work(exclusive=True)
    async def _load(
        self,
        *,
        before: int | None = None,
        after: int | None = None,
        joins: bool = False,
        jump: int = 0,
    ) -> None:
        if not (session := self._session):
            return
        try:
            page = await read_entries(
                self._shared.database,
                session,
                PAGE_MESSAGES,
                before=before,
                after=after,
                search=self._search,
            )
        except JevtuiError as error:
            self.show([], str(error))
            return
        if session != self._session:
            return
        if joins and not page:
            self._holds_the_end |= after is not None
            return
        self._keep(page, before=before, after=after, joins=joins or not jump)
        await self._read_verdicts(session)
        self._redraw()
        if jump:
            self.action_jump(jump)
        elif joins:
            self.action_move(-1 if before is not None else 1)

    def _keep(
        self, page: list[Entry], *, before: int | None, after: int | None, joins: bool
    ) -> None:
        others = self._entries if joins and page else []
        if before is not None:
            self._entries = page + others[: 3 * PAGE_MESSAGES]
            self._holds_the_end &= len(others) <= 3 * PAGE_MESSAGES
        else:
            earlier = [entry for entry in others if entry.place < page[0].place]
            self._entries = earlier[-3 * PAGE_MESSAGES :] + page
            messages = {entry.place[0] for entry in page}
            self._holds_the_end = after is None or len(messages) < PAGE_MESSAGES // 2

    async def _read_verdicts(self, session: str) -> None:
        calls = [entry.call for entry in self._entries if entry.call]
        try:
            verdicts = await verdicts_on_calls(self._shared.locations.ledger, session, calls)
        except JevtuiError:
            verdicts = []  # The dashboard's banner reports the ledger's trouble.
        self._verdicts = {verdict.call: verdict for verdict in verdicts}

    def _redraw(self) -> None:
        self._width = self.size.width
        wrapped, lines = {}, []
        for entry in self._entries:
            verdict, is_open = self._verdicts.get(entry.call), entry.place in self._unfolded
            key = (entry, verdict and (verdict.effect, verdict.by), is_open, self._width)
            wrapped[key] = self._wrapped.get(key) or [
                Line(entry, number, content)
                for number, content in enumerate(_lines(entry, verdict, is_open, self._width - 3))
            ]
            lines += wrapped[key]
        self._wrapped = dict(wrapped.items())
        self.show(lines, "No message matches." if self._search else "No messages yet.")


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
    if verdict and (verdict.effect != "allow" or not effect):
        effect = verdict.effect if verdict.effect != "allow" else None
    sign = marks.sign(effect) if effect else Content.styled("…", MUTED)
    head = Content(" ").join([sign, marks.line(entry.tool, MUTED), marks.line(entry.text)])
    lines = [columns(head, Content.styled(decider(verdict) if verdict else "", MUTED), width)]
    if is_open:
        lines += indented(entry.text, "bold") if head.cell_length > width - 8 else []
        lines += indented(f"jevtui: {why(verdict)}", "italic") if verdict else []
        lines += indented(entry.output or "(no output)", MUTED, "  │ ")
    elif verdict and verdict.effect == "deny":
        lines += [Content("  ") + marks.line(why(verdict), MUTED)]
    return lines
