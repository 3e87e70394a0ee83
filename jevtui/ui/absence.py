"""When the person was last here, and what has happened since."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jevtui.errors import JevtuiError
from jevtui.features.row import relative_paths
from jevtui.features.wording import row_of
from jevtui.ledger.reading import edited_between, stopped_between
from jevtui.opencode.sessions import list_sessions
from jevtui.opencode.transcript import Entry, read_entries
from jevtui.protocol.changes import ChangeSummary

AWAY_MS = 5 * 60_000
# How long the summary stays once the person is back.
SHOWN_MS = 2 * 60_000
SESSIONS_READ, PAGE_MESSAGES, PAGES_READ = 20, 100, 10


class Absence(NamedTuple):
    """In milliseconds since the epoch."""

    start: int
    end: int


class Presence:
    """A key or a click in the dashboard shows that the person is here, and so does a prompt."""

    def __init__(self, seen_at: int) -> None:
        self.seen_at = seen_at
        self._last: Absence | None = None

    def note(self, time: int) -> None:
        if time - self.seen_at >= AWAY_MS:
            self._last = Absence(self.seen_at, time)
        elif self._last and self._last.start < time <= self._last.end - AWAY_MS:
            # A prompt can be read later than it was sent.
            self._last = self._last._replace(start=time)
        self.seen_at = max(self.seen_at, time)

    def absence(self, now: int) -> Absence | None:
        """The one that is going on, or that has just ended."""
        if now - self.seen_at >= AWAY_MS:
            return Absence(self.seen_at, now)
        return self._last if self._last and now - self._last.end < SHOWN_MS else None

    def dismiss(self) -> None:
        self._last = None


class Meanwhile(NamedTuple):
    """The subjects in each group, newest first."""

    held: list[str]
    denied: list[str]
    failed: list[str]
    changed: list[str]
    # Files that changed too, of a call that changed too many to name.
    unnamed: int


async def read_meanwhile(
    ledger: Path, database: Path, absence: Absence, saved: list[ChangeSummary]
) -> Meanwhile:
    """In all projects, as the cards are. `saved` has what commands changed, and not only edits."""
    saved = [each for each in saved if absence.start <= each.time <= absence.end]
    changed = [(each.project, path) for each in saved for path in each.paths]
    for project, subject in await edited_between(ledger, *absence):
        changed += [
            (project, path) for path in relative_paths("edit", subject, project).split("\n")
        ]
    paths = [path for _, path in dict.fromkeys(changed)]
    found = Meanwhile([], [], [], paths, sum(each.more for each in saved))
    stopped = await stopped_between(ledger, *absence)
    for verdict in stopped:
        row = row_of(verdict)
        if "hold" in (verdict.effect, verdict.waited_as):
            found.held.append(row.gist)
        elif verdict.effect == "deny" and verdict.ending != "withdrawn":
            found.denied.append(row.gist)
    not_run = {(each.session, each.call) for each in stopped if each.effect != "allow"}
    # Without OpenCode's storage, the rest is still worth saying.
    with suppress(JevtuiError):
        for session in await list_sessions(database, limit=SESSIONS_READ):
            if session.updated < absence.start:
                break
            async for entry in _entries_between(database, session.id, absence):
                if entry.failure and (session.id, entry.call) not in not_run:
                    subject = relative_paths(entry.tool, entry.text, session.directory)
                    found.failed.append(subject or entry.tool)
                elif (entry.kind, entry.text) == ("event", "turn failed"):
                    found.failed.append("the agent's turn")
    return found


async def _entries_between(database: Path, session: str, absence: Absence) -> AsyncIterator[Entry]:
    before = None
    for _ in range(PAGES_READ):
        page = await read_entries(database, session, PAGE_MESSAGES, before=before)
        for entry in reversed(page.entries):
            if entry.time < absence.start:
                return
            if entry.time <= absence.end:
                yield entry
        if not (page.is_full and page.entries):
            return
        before = page.entries[0].place[0]
