"""The end of the followed session, as OpenCode stores it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jevtui.errors import JevtuiError
from jevtui.opencode.storage import Entry, changes, read_tail
from jevtui.ui import marks
from jevtui.ui.marks import MUTED

_TOOL_SIGNS = {"completed": "allow", "error": "deny"}
_NO_SESSION = "No session here yet. Start opencode in this folder."


class SessionTail(VerticalScroll, can_focus=False):
    BORDER_TITLE = "Session"

    def __init__(self, database: Path, directory: Path) -> None:
        super().__init__()
        self._database, self._directory = database, str(directory)
        self._session: str | None = None
        self._entries: list[Entry] = []
        self._text = Static()
        self._is_stale = asyncio.Event()
        self._is_closed = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self.anchor()
        self._is_stale.set()
        self._read_when_stale()
        self._watch()

    def on_unmount(self) -> None:
        # Cancelling does not reach the watcher's thread, which would keep the program alive.
        self._is_closed.set()

    def on_resize(self) -> None:
        if self._entries:
            self._draw()

    def follow(self, session: str | None) -> None:
        """Show a session, or with None the latest one of the dashboard's folder."""
        if session != self._session:
            self._session = session
            self._is_stale.set()

    @work
    async def _watch(self) -> None:
        while not self._is_closed.is_set():
            # The folder appears when OpenCode first runs.
            with suppress(OSError):
                async for _ in changes(self._database, self._is_closed):
                    self._is_stale.set()
            await asyncio.sleep(1)
            self._is_stale.set()

    @work
    async def _read_when_stale(self) -> None:
        while await self._is_stale.wait():
            self._is_stale.clear()
            try:
                tail = await read_tail(self._database, self._directory, self._session)
                problem = _NO_SESSION
            except JevtuiError as error:
                tail, problem = None, str(error)
            if tail is None:
                self._entries, self.border_title = [], "Session"
                self._text.update(marks.plain(problem, MUTED))
                continue
            state = "working" if tail.is_busy else "idle"
            self.border_title = marks.line(" · ".join(filter(None, ["Session", state, tail.title])))
            if tail.entries != self._entries:
                self._entries = tail.entries
                self._draw()

    def _draw(self) -> None:
        width = max(self.size.width - 3, 10)
        self._text.update(Content("\n").join(_row(entry, width) for entry in self._entries))


def _row(entry: Entry, width: int) -> Content:
    if entry.kind == "tool":
        effect = _TOOL_SIGNS.get(entry.status)
        sign = marks.sign(effect) if effect else Content.styled("…", MUTED)
        text = Content(" ").join([marks.line(entry.tool, MUTED), marks.line(entry.text)])
        return Content(" ").join([sign, text.truncate(width, ellipsis=True)])
    glyph, style = {"user": (">", "bold"), "assistant": (" ", "")}.get(entry.kind, ("·", MUTED))
    rows = marks.plain(entry.text, style).wrap(width)
    return Content.styled(f"{glyph} ", "bold $text-primary") + Content("\n  ").join(rows)
