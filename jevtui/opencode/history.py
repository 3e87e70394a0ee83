"""Every tool call that OpenCode has stored, as the requests that jevtui would have got."""

import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from jevtui.opencode.layouts import layouts_in
from jevtui.opencode.layouts.layout import Placed
from jevtui.opencode.layouts.messages import DAMAGE
from jevtui.protocol.messages import ApprovalRequest

_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$")


async def count_messages(database: Path) -> int:
    async with layouts_in(database) as layouts:
        return sum([await layout.count_messages() for layout in layouts])


async def past_requests(database: Path) -> AsyncIterator[list[ApprovalRequest]]:
    """The requests in each message, oldest message first. A call that a fork copied counts once."""
    first_session: dict[int, str] = {}
    async with layouts_in(database) as layouts:
        for layout in layouts:
            async for placed in layout.all_messages():
                yield [
                    request
                    for request in _requests(placed)
                    if first_session.setdefault(_identity(placed, request), placed.session)
                    == placed.session
                ]


def _identity(placed: Placed, request: ApprovalRequest) -> int:
    """What a copy shares with its original. Some providers reuse a call's id in every session."""
    return hash((placed.message.time, request.call, request.action, *request.resources))


def _requests(placed: Placed) -> Iterator[ApprovalRequest]:
    for call in (part.call for part in placed.message.parts if part.call):
        try:
            if subject := _subject(call.tool, call.input):
                origin = {"workspace": placed.directory, "session": placed.session, "call": call.id}
                yield ApprovalRequest.model_validate(subject | origin)
        except DAMAGE:
            # The model gave arguments that OpenCode refused too.
            continue


def _subject(tool: str, given: dict[str, Any]) -> dict[str, Any] | None:
    match tool:
        case "shell":
            workdir = given.get("workdir") or ""
            return {"action": "shell", "resources": [given["command"]], "workdir": workdir}
        case "read" | "edit" | "write":
            path = given.get("path") or given["filePath"]
            return {"action": "read" if tool == "read" else "edit", "resources": [path]}
        case "grep" | "glob":
            root = given.get("path") or "."
            included = [f"{root}/**/{given['include']}"] if given.get("include") else []
            return {"action": tool, "resources": [root, *included]}
        case "patch":
            files = _PATCHED_FILE.findall(given["patchText"])
            removes = [path for change, path in files if change == "Delete File"]
            return {"action": "edit", "resources": [path for _, path in files], "removes": removes}
    return None
