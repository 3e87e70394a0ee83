"""Reads the ledger, with or without a running engine."""

import sqlite3
from pathlib import Path

import aiosqlite

from jevtui.errors import JevtuiError
from jevtui.ledger import schema
from jevtui.protocol.messages import Verdict


async def recent_verdicts(path: Path, limit: int) -> list[Verdict]:
    """The newest verdicts, oldest first."""
    if not path.exists():
        return []
    try:
        async with aiosqlite.connect(f"{path.as_uri()}?mode=ro", uri=True) as database:
            if await require_known_format(database, path) == 0:
                return []
            database.row_factory = sqlite3.Row
            rows = await database.execute_fetchall(
                "SELECT * FROM verdict ORDER BY time DESC, rowid DESC LIMIT ?", (limit,)
            )
    except sqlite3.Error as error:
        raise JevtuiError(f"The ledger {path} cannot be read: {error}.") from error
    return [schema.from_row(row) for row in rows][::-1]


async def require_known_format(database: aiosqlite.Connection, path: Path) -> int:
    [(version,)] = await database.execute_fetchall("PRAGMA user_version")
    if version > schema.FORMAT_VERSION:
        raise JevtuiError(f"{path} was written by a newer jevtui. Upgrade to read it.")
    return int(version)
