"""Reads the tail of a session from OpenCode's database: read-only, in short transactions."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import aiosqlite
import watchfiles

from jevtui.errors import JevtuiError
from jevtui.secrets.values import scrub
from jevtui.text import elide

TAIL_MESSAGES = 30
MAX_ENTRY_CHARACTERS = 600
_SUBJECT_KEYS = ("command", "pattern", "path", "url", "query", "description", "code")


class Entry(NamedTuple):
    kind: Literal["user", "assistant", "tool", "event"]
    text: str
    # A tool call's name, and whether it is running, completed or ended in an error.
    tool: str = ""
    status: str = ""


class Tail(NamedTuple):
    session: str
    title: str
    is_busy: bool
    entries: list[Entry]


async def read_tail(database: Path, directory: str, session: str | None = None) -> Tail | None:
    """The named session, or else the directory's latest. None if there is none."""
    if not database.exists():
        return None
    async with reading(database) as store:
        return await _tail(store, directory, session)


@asynccontextmanager
async def reading(database: Path) -> AsyncIterator[aiosqlite.Connection]:
    try:
        async with aiosqlite.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1) as store:
            yield store
    except sqlite3.Error as error:
        if "no such" in str(error):
            raise JevtuiError(f"{database} is not the storage of OpenCode 2: {error}.") from error
        raise JevtuiError(f"OpenCode's storage cannot be read: {error}.") from error


async def changes(database: Path, stop: asyncio.Event) -> AsyncIterator[None]:
    """Yields after each burst of writes. The database's folder must exist."""
    names = (database.name, f"{database.name}-wal")
    async for _ in watchfiles.awatch(
        database.parent,
        watch_filter=lambda _, path: Path(path).name in names,
        stop_event=stop,
        recursive=False,
        debounce=60,
        step=20,
    ):
        yield


async def _tail(store: aiosqlite.Connection, directory: str, session: str | None) -> Tail | None:
    sessions = await store.execute_fetchall(
        """SELECT id, title, coalesce(time_busy, 0) > coalesce(time_idle, 0) FROM session_v2
           WHERE id = ?1 OR (directory = ?2 AND parent_id IS NULL)
           ORDER BY id IS ?1 DESC, time_updated DESC LIMIT 1""",
        (session, directory),
    )
    for found, title, is_busy in sessions:
        messages = await store.execute_fetchall(
            "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT ?",
            (found, TAIL_MESSAGES),
        )
        entries = [entry for kind, data in list(messages)[::-1] for entry in _entries(kind, data)]
        return Tail(found, _short(title or ""), bool(is_busy), entries)
    return None


def _entries(kind: str, data: str) -> list[Entry]:
    try:
        return list(_parse(kind, json.loads(data)))
    except (ValueError, LookupError, TypeError, AttributeError):
        return [Entry("event", f"a {_short(kind)} row that cannot be read")]


def _parse(kind: str, data: dict[str, Any]) -> Iterator[Entry]:
    if kind == "user":
        yield Entry("user", _short(data["text"]))
    elif kind == "assistant":
        for part in data["content"]:
            if part["type"] == "text" and part["text"].strip():
                yield Entry("assistant", _short(part["text"]))
            elif part["type"] == "tool":
                arguments = part["state"].get("input")
                # While a call is still streaming in, its input is text.
                arguments = arguments if isinstance(arguments, dict) else {}
                subject = next((arguments[key] for key in _SUBJECT_KEYS if key in arguments), "")
                yield Entry("tool", _short(subject), _short(part["name"]), part["state"]["status"])
    elif kind == "model-switched":
        yield Entry("event", _short(f"model switched to {data['model']['id']}"))
    elif kind == "synthetic":
        yield Entry("event", _short(data.get("description") or data["text"]))
    elif kind != "idle":
        yield Entry("event", _short(kind))
    elif data["outcome"] != "succeeded":
        yield Entry("event", _short(data["outcome"]))


def _short(text: object) -> str:
    return elide(scrub(str(text)).strip(), MAX_ENTRY_CHARACTERS)
