"""The tables of OpenCode 1 and 2, read into one form. One file can hold both."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from jevtui.opencode.layouts.layout import Layout
from jevtui.opencode.layouts.version_1 import Version1
from jevtui.opencode.layouts.version_2 import Version2
from jevtui.opencode.storage import reading


@asynccontextmanager
async def layouts_in(database: Path) -> AsyncIterator[list[Layout]]:
    """Oldest first. Each session belongs to one of them."""
    async with reading(database) as store:
        tables = {
            name for (name,) in await store.execute_fetchall("SELECT name FROM sqlite_master")
        }
        if Version1.SESSIONS not in tables:
            yield [Version2(store)]
        elif Version2.SESSIONS not in tables:
            yield [Version1(store)]
        else:
            # OpenCode 2 copies the older sessions once, and either program can go on with its copy.
            yield [
                Version1(store, _without_a_copy(Version2, ">=")),
                Version2(store, _without_a_copy(Version1, ">")),
            ]


async def layout_of(session: str, layouts: list[Layout]) -> Layout:
    *older, newest = layouts
    for layout in older:
        if await layout.has(session):
            return layout
    return newest


def _without_a_copy(other: type[Layout], is_later: str) -> str:
    return f"""NOT EXISTS (SELECT 1 FROM {other.SESSIONS} copy
               WHERE copy.id = own.id AND copy.time_updated {is_later} own.time_updated)"""
