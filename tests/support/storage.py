"""Puts sessions in a throwaway user's OpenCode storage, as either version lays them out."""

import json
import sqlite3
import time
from contextlib import closing

from jevtui.demo.store import Store
from tests.support.hosts import V1

# The columns that jevtui reads, and the indexes that OpenCode 1.19 has on them.
VERSION_1_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS session (
    id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT NOT NULL, title TEXT NOT NULL, model TEXT,
    cost REAL NOT NULL DEFAULT 0, tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0, tokens_reasoning INTEGER NOT NULL DEFAULT 0,
    tokens_cache_read INTEGER NOT NULL DEFAULT 0, tokens_cache_write INTEGER NOT NULL DEFAULT 0,
    time_updated INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS message (
    id TEXT PRIMARY KEY, session_id TEXT NOT NULL, time_created INTEGER NOT NULL,
    data TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS part (
    id TEXT PRIMARY KEY, message_id TEXT NOT NULL, session_id TEXT NOT NULL, data TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS message_by_session ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_by_message ON part (message_id, id);
CREATE INDEX IF NOT EXISTS part_by_session ON part (session_id);
"""


def store(user, *messages, session="session", title="Tidy the sources", parent=None):
    with closing(Store(user.locations.opencode_storage)) as storage:
        storage.begin(session, title, user.project, int(time.time() * 1000), parent)
        storage.add(session, *messages)


def store_1(user, *messages, session="session", title="Tidy the sources", parent=None):
    """Takes prompts and replies as `store` does, or a message's own data and its parts."""
    path, now = user.locations.opencode_storage, int(time.time() * 1000)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as storage, storage:
        storage.executescript(VERSION_1_TABLES)
        storage.execute(
            """INSERT OR REPLACE INTO session (id, parent_id, directory, title, model, time_updated)
               VALUES (?, ?, ?, ?, '{"id": "sample-large"}', ?)""",
            (session, parent, str(user.project), title, now),
        )
        [(count,)] = storage.execute("SELECT count(*) FROM message")
        for number, message in enumerate(messages, count):
            data, parts = _as_version_1(*message) if isinstance(message[0], str) else message
            name = f"msg_{number:09}"
            row = (name, session, now, json.dumps(data))
            storage.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            storage.executemany(
                "INSERT INTO part VALUES (?, ?, ?, ?)",
                [(f"{name}_{n:03}", name, session, json.dumps(p)) for n, p in enumerate(parts)],
            )


def _as_version_1(role, data):
    if role == "user":
        return {"role": role}, [{"type": "text", "text": data["text"]}]
    model = data.get("model", {})
    info = {"role": role, "providerID": model.get("providerID"), "modelID": model.get("id")}
    steps = [{"type": "step-start"}, {"type": "step-finish", "tokens": {"input": 1}}]
    return info, [steps[0], *map(_part, data["content"]), steps[1]]


def _part(part):
    if part["type"] != "tool":
        return part
    state = part["state"]
    tool, given = V1.step(part["name"], state["input"])
    key = "error" if state["status"] == "error" else "output"
    state = {"status": state["status"], "input": given, key: state["content"][0]["text"]}
    return {"type": "tool", "tool": tool, "callID": part["id"], "state": state}
