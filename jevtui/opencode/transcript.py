"""A stretch of one session's messages, as entries to show."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jevtui.opencode.storage import reading
from jevtui.secrets.values import scrub

MAX_CHARACTERS = 6000
# Scrubbing looks this far past the cut, so that it sees the whole of a secret that lies across it.
_OVERLAP = 600
_SUBJECT_KEYS = ("command", "pattern", "path", "url", "query", "description", "code")


class Entry(NamedTuple):
    # The message's number in its session, and the entry's in its message.
    place: tuple[int, int]
    kind: Literal["user", "assistant", "tool", "switch", "event"]
    text: str
    tool: str = ""
    call: str = ""
    # A tool call is streaming, running, completed, or ended in an error.
    status: str = ""
    raw_output: str = ""
    # When its message was created.
    time: int = 0

    @property
    def output(self) -> str:
        return _shown(self.raw_output)


class Page(NamedTuple):
    entries: list[Entry]
    # Whether there were as many messages as were asked for, so that there may be more.
    is_full: bool


async def read_entries(
    database: Path,
    session: str,
    messages: int,
    *,
    before: int | None = None,
    after: int | None = None,
    search: str = "",
) -> Page:
    """The last messages before a number, or the first after one. Oldest first."""
    order = "DESC" if after is None else "ASC"
    async with reading(database) as store:
        found = await store.execute_fetchall(
            f"""SELECT seq, type, data, time_created FROM session_message
                WHERE session_id = ?1 AND seq > ?2 AND seq < ?3
                  AND (?4 = '' OR instr(lower(data), lower(?4)))
                ORDER BY seq {order} LIMIT ?5""",
            (
                session,
                -1 if after is None else after,
                2**62 if before is None else before,
                json.dumps(search, ensure_ascii=False)[1:-1],
                messages,
            ),
        )
    rows = sorted(found)
    entries = [
        entry._replace(time=time)
        for number, kind, data, time in rows
        for entry in _entries(number, kind, data)
    ]
    return Page(entries, len(rows) == messages)


def _entries(number: int, kind: str, data: str) -> list[Entry]:
    try:
        return list(_parse(number, kind, json.loads(data)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return [Entry((number, 0), "event", _shown(f"a {kind} row that cannot be read"))]


def _parse(number: int, kind: str, data: dict[str, Any]) -> Iterator[Entry]:
    place = (number, 0)
    match kind:
        case "user":
            yield Entry(place, "user", _shown(data["text"]))
        case "assistant":
            for index, part in enumerate(data["content"]):
                yield from _part((number, index), part)
        case "model-switched":
            yield Entry(place, "switch", _shown(f"model switched to {data['model']['id']}"))
        case "synthetic":
            yield Entry(place, "event", _shown(data.get("description") or data["text"]))
        case "compaction":
            yield Entry(place, "event", "context compacted")
        case "idle":
            yield Entry(place, "event", _shown(f"turn {data['outcome']}"))
        case _:
            yield Entry(place, "event", _shown(f"unknown row type: {kind}"))


def _part(place: tuple[int, int], part: dict[str, Any]) -> Iterator[Entry]:
    if part["type"] == "tool":
        state = part["state"]
        # While a call is still streaming in, its input is text.
        given = state["input"] if isinstance(state.get("input"), dict) else {}
        subject = next((given[key] for key in _SUBJECT_KEYS if key in given), "")
        texts = [each.get("text", "") for each in state.get("content", [])]
        output = state.get("error", {}).get("message") or "\n".join(texts)
        name, call, status = _shown(part["name"]), str(part["id"]), str(state["status"])
        kept = str(output)[: MAX_CHARACTERS + _OVERLAP]
        yield Entry(place, "tool", _shown(subject), name, call, status, kept)
    elif part["type"] == "text":
        if part["text"].strip():
            yield Entry(place, "assistant", _shown(part["text"]))
    elif part["type"] != "reasoning":
        yield Entry(place, "event", _shown(f"unknown part type: {part['type']}"))


def _shown(value: object) -> str:
    text = str(value)
    shown = scrub(text[: MAX_CHARACTERS + _OVERLAP])
    if len(text) <= MAX_CHARACTERS:
        return shown.strip()
    return f"{shown[: min(MAX_CHARACTERS, len(shown) - _OVERLAP // 2)]}… (the rest is in OpenCode)"
