"""Every tool call that OpenCode has stored, as the requests that jevtui would have got."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from jevtui.opencode.storage import reading
from jevtui.protocol.messages import ApprovalRequest

# Each batch is a transaction of its own, so that OpenCode can go on truncating its log.
BATCH_ROWS = 200
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$")


async def count_messages(database: Path) -> int:
    async with reading(database) as store:
        [(count,)] = await store.execute_fetchall("SELECT count(*) FROM session_message")
    return int(count)


async def past_requests(database: Path) -> AsyncIterator[list[ApprovalRequest]]:
    """The requests in each message, oldest message first."""
    last = 0
    async with reading(database) as store:
        while rows := await store.execute_fetchall(
            """SELECT message.rowid, session.id, session.directory,
                      CASE message.type WHEN 'assistant' THEN message.data END
               FROM session_message message JOIN session_v2 session ON session.id = session_id
               WHERE message.rowid > ? ORDER BY message.rowid LIMIT ?""",
            (last, BATCH_ROWS),
        ):
            for row, session, directory, data in rows:
                last = row
                yield list(_requests(data, session, directory)) if data else []


def _requests(data: str, session: str, directory: str) -> Iterator[ApprovalRequest]:
    try:
        parts = [part for part in json.loads(data)["content"] if part["type"] == "tool"]
    except (ValueError, LookupError, TypeError):
        return
    for part in parts:
        try:
            if subject := _subject(part["name"], part["state"]["input"]):
                origin = {"workspace": directory, "session": session, "call": part["id"]}
                yield ApprovalRequest.model_validate(subject | origin)
        except (ValueError, LookupError, TypeError, AttributeError):
            # The model gave arguments that OpenCode refused too.
            continue


def _subject(tool: str, given: dict[str, Any]) -> dict[str, Any] | None:
    match tool:
        case "shell":
            workdir = given.get("workdir") or ""
            return {"action": "shell", "resources": [given["command"]], "workdir": workdir}
        case "read" | "edit" | "write":
            return {"action": "read" if tool == "read" else "edit", "resources": [given["path"]]}
        case "grep" | "glob":
            root = given.get("path") or "."
            included = [f"{root}/**/{given['include']}"] if given.get("include") else []
            return {"action": tool, "resources": [root, *included]}
        case "patch":
            files = _PATCHED_FILE.findall(given["patchText"])
            removes = [path for change, path in files if change == "Delete File"]
            return {"action": "edit", "resources": [path for _, path in files], "removes": removes}
    return None
