"""The short summary that greets the person after an absence."""

import os
import time
from contextlib import suppress
from pathlib import Path

from textual.content import Content
from textual.widgets import Static

from jevtui.errors import JevtuiError
from jevtui.ledger.summaries import DAY_MS
from jevtui.protocol.changes import ChangeSummary
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.absence import AWAY_MS, Absence, Meanwhile, Presence, read_meanwhile
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.refresher import Refresher

LOOK_EVERY_SECONDS = 20
_CHANGED = Content.styled("±", "bold $text-primary")
_NAMED = 6


class AwaySummary(Static):
    """It is kept up to date during the absence, so that a glance is enough."""

    DEFAULT_CSS = """
    AwaySummary { padding: 0 1; background: $surface; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.display = False
        self._shared = context
        # Its time of change is when the person was last seen, by any dashboard.
        self._marker = context.locations.state / "last-seen"
        self._presence = Presence(_changed_at(self._marker) or _now())
        self._saved = 0
        self._refresher = Refresher(self, self._read)
        self._read_for: object = None
        self._is_started = False

    def start(self) -> None:
        self.note_presence()
        self._is_started = True
        self._look()
        self.set_interval(LOOK_EVERY_SECONDS, self._look)

    def on_unmount(self) -> None:
        self._save()

    def note_presence(self, at: int = 0) -> None:
        """Now, unless a time in milliseconds is given."""
        now, seen_before = _now(), self._presence.seen_at
        self._presence.note(at or now)
        if self._is_started and (at or now - seen_before >= AWAY_MS):
            self._refresher.refresh_soon()

    def close(self) -> None:
        self._presence.dismiss()
        self.display = False

    def _look(self) -> None:
        self._save()
        self._refresher.refresh_soon()

    def _save(self) -> None:
        if (seen_at := self._presence.seen_at) != self._saved:
            self._saved = seen_at
            with suppress(OSError):
                self._marker.touch()
                os.utime(self._marker, (seen_at / 1000, seen_at / 1000))

    async def _read(self) -> None:
        shared, absence = self._shared, self._presence.absence(_now())
        if absence is None:
            self.display = False
        elif (
            moment := (absence.start, shared.changes, shared.stored, shared.link)
        ) != self._read_for:
            # The dashboard's banner reports the ledger's trouble.
            with suppress(JevtuiError):
                ledger, saved = shared.locations.ledger, await self._saved_changes()
                meanwhile = await read_meanwhile(ledger, shared.database, absence, saved)
                self._read_for = moment
                if self._presence.absence(_now()):
                    self.update(_summary(absence, meanwhile))
                    self.display = any(meanwhile)

    async def _saved_changes(self) -> list[ChangeSummary]:
        with suppress(JevtuiError):
            return list(map(ChangeSummary.model_validate, await self._shared.call("changes.list")))
        return []


def _summary(absence: Absence, meanwhile: Meanwhile) -> Content:
    held, denied, failed, changed, unnamed = meanwhile
    groups = [
        (marks.sign("hold"), f"{len(held):,} held", held),
        (marks.sign("deny"), f"{len(denied):,} denied", denied),
        (marks.WARNING, f"{len(failed):,} failed", failed),
        (_CHANGED, f"{counted(len(changed) + unnamed, 'file')} changed", changed),
    ]
    lines = [
        sign + f" {words}  " + marks.line(", ".join(list(dict.fromkeys(subjects))[:_NAMED]), MUTED)
        for sign, words, subjects in groups
        if subjects
    ]
    is_today = _now() - absence.start < DAY_MS
    since = time.strftime(
        "since %H:%M" if is_today else "since %b %d", time.localtime(absence.start / 1000)
    )
    title = Content.styled(f"While you were away ({since})  ", "bold")
    return Content("\n").join([title + marks.key_hint("esc", "close"), *lines])


def _now() -> int:
    return int(time.time() * 1000)


def _changed_at(path: Path) -> int | None:
    try:
        return int(path.stat().st_mtime * 1000)
    except OSError:
        return None
