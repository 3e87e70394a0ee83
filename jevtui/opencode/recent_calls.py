"""The latest calls that ran in OpenCode, of the tools that always meet the plugin."""

from contextlib import aclosing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from jevtui.opencode.layouts import layout_of, layouts_in
from jevtui.opencode.layouts.layout import Layout
from jevtui.opencode.layouts.messages import Message
from jevtui.opencode.sessions import list_sessions

SESSIONS_READ = 20
MESSAGES_READ = 12
_GUARDED_TOOLS = frozenset({"shell", "read", "grep", "glob", "edit", "write", "patch", "webfetch"})
# OpenCode 1 stores a command that the person ran with `!` as the agent's call, after this prompt.
_RUN_BY_THE_PERSON = "The following tool was executed by the user"


class LastCall(NamedTuple):
    session: str
    directory: str
    # When the session's first message was written.
    began: int
    id: str
    # When the reply that made the call began.
    time: int


async def last_calls(database: Path, since: int) -> list[LastCall]:
    """The newest of each session, if it came after `since`."""
    sessions = await list_sessions(database, limit=SESSIONS_READ)
    found = []
    async with layouts_in(database) as layouts:
        for session in sessions:
            if session.updated < since and not session.is_working:
                continue
            layout = await layout_of(session.id, layouts)
            latest = await _messages(layout, session.id, MESSAGES_READ, newest_first=True)
            if (call := _newest_call(latest)) and call[1] >= since:
                for first in await _messages(layout, session.id, 1, newest_first=False):
                    found.append(LastCall(session.id, session.directory, first.time, *call))
    return found


async def _messages(
    layout: Layout, session: str, count: int, *, newest_first: bool
) -> list[Message]:
    found: list[Message] = []
    async with aclosing(layout.messages(session, newest_first=newest_first, batch=count)) as stored:
        async for message in stored:
            found.append(message)
            if len(found) == count:
                break
    return found


def _newest_call(newest_first: list[Message]) -> tuple[str, int] | None:
    for message, earlier in pairwise(newest_first):
        if any(part.kind == "event" and part.text == _RUN_BY_THE_PERSON for part in earlier.parts):
            continue
        for call in filter(None, (part.call for part in reversed(message.parts))):
            if call.tool in _GUARDED_TOOLS and call.status == "completed":
                return call.id, message.time
    return None
