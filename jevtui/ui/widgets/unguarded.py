"""The banner that says when OpenCode's calls pass jevtui by."""

import asyncio
import time
from importlib import import_module
from pathlib import Path

from textual.content import Content

from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.widgets.note import Note

FIRST_LOOK_SECONDS = 0.5
LOOK_EVERY_SECONDS = 2
# Without a call to show it, a changed config of OpenCode's is noticed after this long.
LOOK_ANYWAY_SECONDS = 20
GAPS_SHOWN = 2


class UnguardedBanner(Note):
    DEFAULT_CSS = """
    UnguardedBanner { padding: 0 1; max-height: 9; color: auto; background: $error; }
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._shared = context
        # Until then, Live's welcome says that the plugin is missing.
        self._has_been_installed = context.locations.has_plugin
        self._seen: object = None

    def on_mount(self) -> None:
        self.set_timer(FIRST_LOOK_SECONDS, self._look)
        self.set_interval(LOOK_EVERY_SECONDS, self._look)

    async def _look(self) -> None:
        locations, database = self._shared.locations, self._shared.database
        files = database, Path(f"{database}-wal"), locations.plugin / "index.js"
        state = [*map(_changed_at, files), time.monotonic() // LOOK_ANYWAY_SECONDS]
        if state == self._seen:
            return
        self._seen = state
        # In a thread, because it would hold up the first keys.
        await asyncio.to_thread(import_module, "jevtui.client.unguarded")
        from jevtui.client.unguarded import NOT_INSTALLED, find_gaps

        gaps = await find_gaps(locations, self._shared.directory, database)
        self._has_been_installed |= locations.has_plugin
        if self._has_been_installed and not locations.has_plugin:
            gaps = [NOT_INSTALLED]
        lines = [
            Content.styled("✗ NOT GUARDED. ", "bold") + marks.plain(f"{gap.cause} {gap.mend}")
            for gap in gaps[:GAPS_SHOWN]
        ]
        if len(gaps) > GAPS_SHOWN:
            lines.append(Content(f"Setup lists {len(gaps) - GAPS_SHOWN} more."))
        self.show(Content("\n").join(lines))


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
