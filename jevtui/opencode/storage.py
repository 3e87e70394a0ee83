"""OpenCode's database: opened read-only, one short transaction at a time, and watched."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiosqlite

from jevtui.errors import JevtuiError


@asynccontextmanager
async def reading(database: Path) -> AsyncIterator[aiosqlite.Connection]:
    if not database.exists():
        raise JevtuiError(
            "OpenCode has stored no session yet. Start it, or name its file with --db."
        )
    try:
        async with aiosqlite.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1) as store:
            try:
                yield store
            finally:
                # A reader that has been cancelled must not finish its long query first.
                await store.interrupt()
    except sqlite3.Error as error:
        if "no such" in str(error):
            problem = f"{database} is not laid out as OpenCode 2.2 lays it out ({error})."
            raise JevtuiError(problem) from error
        raise JevtuiError(f"OpenCode's storage cannot be read: {error}.") from error


async def changes(database: Path, stop: asyncio.Event) -> AsyncIterator[None]:
    """Yields after each burst of writes, and each second while the folder is not there."""
    import watchfiles

    names = (database.name, f"{database.name}-wal")
    while not stop.is_set():
        try:
            async for _ in watchfiles.awatch(
                database.parent,
                watch_filter=lambda _, path: Path(path).name in names,
                stop_event=stop,
                recursive=False,
                debounce=40,
                step=15,
            ):
                yield
        except OSError:
            await asyncio.sleep(1)
            yield
