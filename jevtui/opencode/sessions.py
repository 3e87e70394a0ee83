"""The sessions in OpenCode's storage."""

import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from jevtui.opencode.layouts import layouts_in

# OpenCode leaves a session marked as busy when it dies in the middle of a turn.
STALE_AFTER_MS = 3600 * 1000


class Session(NamedTuple):
    id: str
    parent: str | None
    # As stored: scrub it before it is shown.
    title: str
    directory: str
    updated: int
    is_working: bool
    model: str
    tokens: int
    cost: float
    # How many parents stand above it in a list.
    depth: int = 0


async def list_sessions(
    database: Path, *, directory: str | None = None, limit: int = -1
) -> list[Session]:
    """Newest first."""
    busy_since = int(time.time() * 1000) - STALE_AFTER_MS
    async with layouts_in(database) as layouts:
        found = [
            Session(*row)
            for layout in layouts
            for row in await layout.sessions(directory, limit, busy_since)
        ]
    found.sort(key=lambda session: session.updated, reverse=True)
    return found if limit < 0 else found[:limit]


def matching(sessions: list[Session], search: str) -> list[Session]:
    search = search.lower()
    return [s for s in sessions if search in f"{s.title}\n{s.directory}\n{s.id}".lower()]


def under_parents(sessions: list[Session]) -> list[Session]:
    """The same sessions, each subagent after its parent."""
    ids = {session.id for session in sessions}
    children: defaultdict[str | None, list[Session]] = defaultdict(list)
    for session in reversed(sessions):
        children[session.parent if session.parent in ids else None].append(session)
    ordered, pending = [], children[None]
    while pending:
        ordered.append(session := pending.pop())
        pending += [
            child._replace(depth=session.depth + 1) for child in children.get(session.id, ())
        ]
    return ordered
