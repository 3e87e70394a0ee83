"""OpenCode's database: opened read-only, one short transaction at a time, and watched."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiosqlite

from jevtui.errors import JevtuiError

QUIET_MS = 500


@asynccontextmanager
async def reading(database: Path) -> AsyncIterator[aiosqlite.Connection]:
    if not database.exists():
        raise JevtuiError(
            "OpenCode has stored no session yet. Start it, or name its file with --db."
        )
    try:
        async with aiosqlite.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1) as store:
            store.text_factory = lambda text: text.decode(errors="replace")
            try:
                yield store
            finally:
                # A reader that has been cancelled must not finish its long query first.
                await store.interrupt()
    except sqlite3.Error as error:
        if "no such" in str(error):
            problem = f"{database} is not laid out as OpenCode 1.19 or 2.2 does it ({error})."
            raise JevtuiError(problem) from error
        raise JevtuiError(f"OpenCode's storage cannot be read: {error}.") from error


async def changes(database: Path, stop: asyncio.Event, step_ms: int) -> AsyncIterator[None]:
    """Yields after each burst of writes to an SQLite file, which need not be there yet.

    A burst ends after `step_ms` without a write. The watcher wakes that often, even when idle.
    """
    import watchfiles

    files = (database, database.with_name(f"{database.name}-wal"))
    names = [file.name for file in files]
    seen, is_fresh = None, False
    while not stop.is_set():
        try:
            async for events in watchfiles.awatch(
                database.parent,
                watch_filter=lambda _, path: Path(path).name in names,
                stop_event=stop,
                recursive=False,
                debounce=30,
                step=step_ms,
                rust_timeout=QUIET_MS,
                yield_on_timeout=True,
            ):
                # A reader touches these files too, so an event alone proves nothing.
                before, seen = seen, list(map(_fingerprint, files))
                if seen != before:
                    is_fresh = True
                    yield
                elif is_fresh and not events:
                    # A commit shows only once its write has reached the disk, with no event.
                    is_fresh = False
                    yield
        except OSError:
            await asyncio.sleep(QUIET_MS / 1000)


def _fingerprint(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
