"""OpenCode 1 keeps a message in one table, and its texts and tool calls in another."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from jevtui.opencode.layouts.layout import Layout, field, mentions
from jevtui.opencode.layouts.messages import Message, Part, as_text, readable, tool_part, unknown

_IS_REPLY = f"{field('data', 'role')} = 'assistant'"
_BOOKKEEPING = ("reasoning", "step-start", "step-finish", "snapshot", "patch", "agent")


class Version1(Layout):
    SESSIONS, MESSAGES = "session", "message"
    NUMBER = "rowid"
    # Said plainly, this would go through the whole table in the order of its rowids.
    IN_SESSION = "rowid IN (SELECT rowid FROM message WHERE session_id = :session)"
    IS_BUSY = f"""(
        SELECT json_extract(data, '$.time.completed') IS NULL FROM message
        WHERE session_id = own.id AND {_IS_REPLY} ORDER BY time_created DESC, id DESC LIMIT 1)"""
    LAST_MODEL = f"""(
        SELECT {field("data", "modelID")} FROM message
        WHERE session_id = own.id AND {_IS_REPLY} ORDER BY time_created DESC, id DESC LIMIT 1)"""
    MENTIONS = f"""EXISTS (
        SELECT 1 FROM part WHERE message_id = message.id AND {mentions("part.data")})"""
    # No index has the time alone, so prompts count towards the limit, which then ends the search.
    REPLIES = f"""
        SELECT session_id,
            {field("data", "providerID")} || '/' || {field("data", "modelID")} AS model
        FROM message
        WHERE rowid IN (SELECT rowid FROM message ORDER BY rowid DESC LIMIT :limit)
            AND time_created > :since AND {_IS_REPLY}"""

    async def _read(self, rowids: str) -> dict[int, Message]:
        wanted = "FROM message WHERE rowid IN (SELECT value FROM json_each(:rowids))"
        messages = await self._rows(
            f"SELECT rowid, id, CAST(time_created AS INTEGER), data {wanted}", rowids=rowids
        )
        parts = await self._rows(
            f"""SELECT message_id, data FROM part
                WHERE message_id IN (SELECT id {wanted}) ORDER BY message_id, id""",
            rowids=rowids,
        )
        return await asyncio.to_thread(_messages, messages, parts)


def _messages(messages: list[Any], parts: list[Any]) -> dict[int, Message]:
    parts_of = defaultdict(list)
    for message, data in parts:
        parts_of[message].append(data)
    return {
        rowid: Message(rowid, time, readable("message row", _parts, data, parts_of[message]))
        for rowid, message, time, data in messages
    }


def _parts(stored: str, parts: list[str]) -> Iterator[Part]:
    data = json.loads(stored)
    if (role := data["role"]) not in ("user", "assistant"):
        yield unknown("row", role)
        return
    for part in parts:
        yield from readable("part", _part, role == "user", part)
    if error := data.get("error"):
        is_interrupted = error["name"] == "MessageAbortedError"
        yield Part("event", "turn interrupted" if is_interrupted else "turn failed")


def _part(is_prompt: bool, stored: str) -> Iterator[Part]:
    part = json.loads(stored)
    match part["type"]:
        case "text" if part.get("synthetic") or "jevtui" in part.get("metadata", {}):
            yield Part("event", as_text(part["text"]))
        case "text":
            yield Part("user" if is_prompt else "assistant", as_text(part["text"]))
        case "tool":
            state = part["state"]
            result = state.get("error") or state.get("output", "")
            if state["status"] == "pending":
                state["status"] = "streaming"
            yield tool_part(part["callID"], part["tool"], state, result)
        case "file":
            yield Part("event", f"attached {part.get('filename') or part['mime']}")
        case "subtask":
            yield Part("user", as_text(part["prompt"]))
        case "compaction":
            yield Part("event", "context compacted")
        case "retry":
            yield Part("event", "request retried")
        case kind if kind not in _BOOKKEEPING:
            yield unknown("part", kind)
