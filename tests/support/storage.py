"""Writes the columns of OpenCode 2's storage that jevtui reads."""

import json
import sqlite3
from contextlib import closing

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session_v2 (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT,
    title TEXT, time_updated INTEGER, time_busy INTEGER, time_idle INTEGER);
CREATE TABLE IF NOT EXISTS session_message (session_id TEXT, type TEXT, seq INTEGER, data TEXT);
"""


def said(text):
    return "user", {"text": text}


def called(tool, status="completed", **arguments):
    call = {
        "type": "tool",
        "id": "call",
        "name": tool,
        "state": {"status": status, "input": arguments},
    }
    return "assistant", {"content": [call]}


def store(user, *messages, session="session", title="Tidy the sources"):
    user.locations.opencode_data.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(user.locations.opencode_storage)) as database, database:
        database.executescript(SCHEMA)
        database.execute(
            "INSERT OR IGNORE INTO session_v2 VALUES (?, NULL, ?, ?, 1, 1, NULL)",
            (session, str(user.project), title),
        )
        database.executemany(
            "INSERT INTO session_message SELECT ?, ?, count(*), ? FROM session_message",
            [(session, kind, json.dumps(data)) for kind, data in messages],
        )
