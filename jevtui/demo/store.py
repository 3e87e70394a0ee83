"""Writes sessions as OpenCode 2 stores them, as far as jevtui reads them."""

import json
import sqlite3
from pathlib import Path

from jevtui.features.activity import now_ms

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS session_v2 (
    id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT NOT NULL, title TEXT, model TEXT,
    cost REAL NOT NULL DEFAULT 0, tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0, tokens_reasoning INTEGER NOT NULL DEFAULT 0,
    tokens_cache_read INTEGER NOT NULL DEFAULT 0, tokens_cache_write INTEGER NOT NULL DEFAULT 0,
    time_updated INTEGER NOT NULL, time_busy INTEGER, time_idle INTEGER);
CREATE TABLE IF NOT EXISTS session_message (
    session_id TEXT NOT NULL, type TEXT NOT NULL, seq INTEGER NOT NULL,
    time_created INTEGER NOT NULL, data TEXT NOT NULL, UNIQUE (session_id, seq));
"""
_TOKENS_PER_MESSAGE, _DOLLARS_PER_MESSAGE = 2300, 0.007

Message = tuple[str, object]


def said(text: str) -> Message:
    return "user", {"text": text}


def replied(text: str) -> Message:
    return "assistant", {"content": [{"type": "text", "text": text}]}


def switched(model: str) -> Message:
    return "model-switched", {"model": {"id": model}}


def called(
    tool: str, status: str = "completed", call: str = "call", output: str = "", **given: str
) -> Message:
    state = {"status": status, "input": given, "content": [{"type": "text", "text": output}]}
    return "assistant", {"content": [{"type": "tool", "id": call, "name": tool, "state": state}]}


def exited(command: str, code: int, call: str = "call", output: str = "") -> Message:
    """A command that has run to its end."""
    state = {"status": "completed", "input": {"command": command}, "metadata": {"exit": code}}
    result = {"content": [{"type": "text", "text": output}]}
    part = {"type": "tool", "id": call, "name": "shell", "state": state | result}
    return "assistant", {"content": [part]}


class Store:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def begin(
        self, session: str, title: str, directory: Path, time: int, parent: str | None = None
    ) -> None:
        with self._database:
            self._database.execute(
                """INSERT OR IGNORE INTO session_v2
                   (id, parent_id, directory, title, model, time_updated, time_busy)
                   VALUES (?, ?, ?, ?, '{"id": "sample-large"}', ?5, ?5)""",
                (session, parent, str(directory), title, time),
            )

    def add(self, session: str, *messages: Message, replacing: int = 0, time: int = 0) -> None:
        """Append messages, in place of the last `replacing` ones. The time defaults to now."""
        time = time or now_ms()
        with self._database as database:
            last = "SELECT coalesce(max(seq), 0) FROM session_message WHERE session_id = ?"
            first = database.execute(last, (session,)).fetchone()[0] + 1 - replacing
            database.executemany(
                "INSERT OR REPLACE INTO session_message VALUES (?, ?, ?, ?, ?)",
                [
                    (session, kind, n, time, json.dumps(data))
                    for n, (kind, data) in enumerate(messages, first)
                ],
            )
            database.execute(
                """UPDATE session_v2 SET tokens_input = tokens_input + ?, cost = cost + ?,
                   time_updated = ? WHERE id = ?""",
                (
                    len(messages) * _TOKENS_PER_MESSAGE,
                    len(messages) * _DOLLARS_PER_MESSAGE,
                    time,
                    session,
                ),
            )

    def finish(self, session: str) -> None:
        with self._database:
            self._database.execute(
                "UPDATE session_v2 SET time_idle = time_busy WHERE id = ?", (session,)
            )
