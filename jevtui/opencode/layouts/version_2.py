"""OpenCode 2 keeps a message in one row, with its tool calls."""

import asyncio
import json
from collections.abc import Iterator
from typing import Any

from jevtui.opencode.layouts.layout import Layout, field, mentions
from jevtui.opencode.layouts.messages import Message, Part, as_text, readable, tool_part, unknown


class Version2(Layout):
    SESSIONS, MESSAGES = "session_v2", "session_message"
    NUMBER, IN_SESSION = "seq", "session_id = :session"
    IS_BUSY = "coalesce(time_busy, 0) > coalesce(time_idle, 0)"
    LAST_MODEL = f"""(
        SELECT {field("data", "model.id")} FROM session_message
        WHERE session_id = own.id AND type = 'assistant' ORDER BY seq DESC LIMIT 1)"""
    MENTIONS = mentions("data")
    REPLIES = f"""
        SELECT session_id,
            {field("data", "model.providerID")} || '/' || {field("data", "model.id")} AS model
        FROM session_message WHERE type = 'assistant' AND time_created > :since
        ORDER BY time_created DESC LIMIT :limit"""

    async def _read(self, rowids: str) -> dict[int, Message]:
        rows = await self._rows(
            """SELECT rowid, seq, CAST(time_created AS INTEGER), type, data FROM session_message
               WHERE rowid IN (SELECT value FROM json_each(:rowids))""",
            rowids=rowids,
        )
        return await asyncio.to_thread(_messages, rows)


def _messages(rows: list[Any]) -> dict[int, Message]:
    return {
        rowid: Message(number, time, readable(f"{kind} row", _parts, kind, data))
        for rowid, number, time, kind, data in rows
    }


def _parts(kind: str, stored: str) -> Iterator[Part]:
    data = json.loads(stored)
    match kind:
        case "user":
            yield Part("user", as_text(data["text"]))
        case "assistant":
            for part in data["content"]:
                yield from readable("part", _said_or_called, part)
        case "model-switched":
            yield Part("switch", f"model switched to {data['model']['id']}")
        case "agent-switched":
            yield Part("event", f"agent switched to {data['agent']}")
        case "location-switched":
            yield Part("event", f"moved to {data['location']['directory']}")
        case "skill":
            yield Part("event", f"skill loaded: {data['name']}")
        case "shell":
            yield Part("event", f"$ {data['command']}")
        case "synthetic" | "system":
            yield Part("event", as_text(data.get("description") or data["text"]))
        case "compaction":
            yield Part("event", "context compacted")
        case "idle":
            yield Part("event", f"turn {data['outcome']}")
        case _:
            yield unknown("row", kind)


def _said_or_called(part: dict[str, Any]) -> Iterator[Part]:
    match part["type"]:
        case "text":
            yield Part("assistant", as_text(part["text"]))
        case "tool":
            state = part["state"]
            texts = [each["text"] for each in state.get("content", []) if each["type"] == "text"]
            if error := state.get("error"):
                texts.insert(0, error["message"])
            inner = state.get("metadata", {}).get("toolCalls", [])
            fetched = any(each.get("tool") == "fetch" for each in inner)
            yield tool_part(part["id"], part["name"], state, "\n".join(texts), has_fetched=fetched)
        case "reasoning":
            pass
        case kind:
            yield unknown("part", kind)
