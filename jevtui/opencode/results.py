"""Tool results as OpenCode stored them, which is as the model first read them."""

import asyncio
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from jevtui.opencode.history import BATCH_ROWS
from jevtui.opencode.storage import reading

# Is given a call's id and its input.
Wanted = Callable[[str, dict[str, Any]], bool]


class StoredResult(NamedTuple):
    tool: str
    text: str


async def find_results(database: Path, session: str, is_wanted: Wanted) -> list[StoredResult]:
    """Oldest first, from before any compaction too."""
    found: list[StoredResult] = []
    last = -1
    async with reading(database) as store:
        while rows := list(
            await store.execute_fetchall(
                """SELECT seq, data FROM session_message
                   WHERE session_id = ? AND type = 'assistant' AND seq > ? ORDER BY seq LIMIT ?""",
                (session, last, BATCH_ROWS),
            )
        ):
            last = rows[-1][0]
            found += await asyncio.to_thread(_results, [data for _, data in rows], is_wanted)
    return found


def _results(messages: Iterable[str], is_wanted: Wanted) -> list[StoredResult]:
    found = []
    for data in messages:
        try:
            for part in json.loads(data)["content"]:
                if part["type"] == "tool" and part["state"]["status"] in ("completed", "error"):
                    given = part["state"].get("input")
                    if is_wanted(part["id"], given if isinstance(given, dict) else {}):
                        found.append(StoredResult(part["name"], _text(part["state"])))
        except (ValueError, LookupError, TypeError, AttributeError):
            # One damaged row must not hide the others.
            continue
    return found


def _text(state: dict[str, Any]) -> str:
    texts = [each["text"] for each in state.get("content", []) if each["type"] == "text"]
    if state["status"] == "error":
        texts.insert(0, state["error"]["message"])
    # A result that was cut inside a character cannot be sent on as it is.
    return "\n".join(texts).encode(errors="replace").decode()
