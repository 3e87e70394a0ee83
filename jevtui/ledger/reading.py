"""Reads the ledger, with or without a running engine."""

import json
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import aiosqlite

from jevtui.errors import JevtuiError
from jevtui.ledger import schema, summaries
from jevtui.ledger.summaries import DAY_MS as DAY_MS
from jevtui.protocol.messages import Verdict

# The summary of an absence counts at most this many rows of each sort.
SUMMARISED = 1000


class Period(NamedTuple):
    """Which verdicts to look at. None is no bound."""

    project: str | None = None
    days: int | None = None

    @property
    def start(self) -> int:
        return int(time.time() * 1000) - self.days * DAY_MS if self.days else 0

    def as_sql(self) -> tuple[str, list[object]]:
        """The condition on the columns `time` and `project`."""
        condition, values = self.project_as_sql()
        return f"time >= ? AND {condition}", [self.start, *values]

    def project_as_sql(self) -> tuple[str, list[object]]:
        if not self.project:
            return "1", []
        # Like a project's settings, this covers the folders inside it. "0" follows "/".
        ends = [self.project.rstrip("/") + end for end in "/0"]
        return "(project = ? OR project > ? AND project < ?)", [self.project, *ends]


@asynccontextmanager
async def reading(path: Path) -> AsyncIterator[aiosqlite.Connection]:
    """A read-only connection. A ledger that is not there yet reads as an empty one."""
    is_there = path.exists() and path.stat().st_size > 0
    try:
        async with aiosqlite.connect(
            f"{path.as_uri()}?mode=ro" if is_there else ":memory:", uri=True
        ) as ledger:
            if not is_there:
                await ledger.executescript(";".join(schema.MIGRATIONS))
            elif await require_known_format(ledger, path) == 1:
                await ledger.executescript(summaries.STAND_INS)
            ledger.row_factory = sqlite3.Row
            try:
                yield ledger
            finally:
                # A reader that has been cancelled must not finish its long query first.
                await ledger.interrupt()
    except sqlite3.Error as error:
        raise JevtuiError(f"The ledger {path} cannot be read: {error}.") from error


async def require_known_format(database: aiosqlite.Connection, path: Path) -> int:
    [(version,)] = await database.execute_fetchall("PRAGMA user_version")
    if version > schema.FORMAT_VERSION:
        raise JevtuiError(f"{path} was written by a newer jevtui. Upgrade to read it.")
    return int(version)


async def recent_verdicts(path: Path, limit: int) -> list[Verdict]:
    """The newest verdicts, oldest first."""
    return (await _verdicts(path, "ORDER BY time DESC, rowid DESC LIMIT ?", [limit]))[::-1]


async def latest_of_feature(path: Path, period: Period, feature: str, limit: int) -> list[Verdict]:
    """Of a feature other than approvals. Newest first."""
    condition, values = period.as_sql()
    return await _verdicts(
        path,
        f"""INDEXED BY verdict_feature WHERE feature != 'approvals' AND feature = ? AND {condition}
            ORDER BY time DESC LIMIT ?""",
        [feature, *values, limit],
    )


async def stopped_between(path: Path, start: int, end: int) -> list[Verdict]:
    """The latest that waited or did not run, of any feature. Newest first."""
    return await _verdicts(
        path,
        """INDEXED BY verdict_notable WHERE (effect != 'allow' OR waited_as IS NOT NULL OR wrong)
           AND time BETWEEN ? AND ? ORDER BY time DESC LIMIT ?""",
        [start, end, SUMMARISED],
    )


async def edited_between(path: Path, start: int, end: int) -> list[tuple[str, str]]:
    """The project and the paths of the latest edits that were let run. Newest first."""
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(
            """SELECT project, subject FROM verdict WHERE time BETWEEN ? AND ?
                   AND feature = 'approvals' AND action = 'edit' AND effect = 'allow'
               GROUP BY 1, 2 ORDER BY max(time) DESC LIMIT ?""",
            (start, end, SUMMARISED),
        )
    return [(project, subject) for project, subject in rows]


async def recent_projects(path: Path) -> list[str]:
    """Those of the latest verdicts, busiest first."""
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(
            """SELECT project FROM (SELECT project FROM verdict ORDER BY rowid DESC LIMIT 50000)
               GROUP BY 1 ORDER BY count(*) DESC"""
        )
    return [row[0] for row in rows]


async def verdicts_in_session(
    path: Path, session: str, calls: Sequence[str], start: int, end: int
) -> list[Verdict]:
    """Those on some tool calls, and those on no call between two times. Oldest first."""
    return await _verdicts(
        path,
        f"""WHERE rowid IN (
                SELECT rowid FROM verdict
                WHERE session = ? AND call IN ({", ".join("?" * len(calls))})
                UNION ALL SELECT rowid FROM verdict INDEXED BY verdict_aside
                WHERE feature != 'approvals' AND session = ? AND call = '' AND time BETWEEN ? AND ?)
            ORDER BY time""",
        [session, *calls, session, start, end],
    )


class Repeated(NamedTuple):
    """The newest of some verdicts that ended alike on the same request, and their number."""

    verdict: Verdict
    times: int


async def distinct_in_rows(
    path: Path, rows: Sequence[int], search: str, limit: int
) -> list[Repeated]:
    """Newest first."""
    async with reading(path) as ledger:
        found = await ledger.execute_fetchall(
            """SELECT max(time) AS newest, count(*) AS times, * FROM verdict
               WHERE rowid IN (SELECT value FROM json_each(?)) AND instr(lower(subject), lower(?))
               GROUP BY project, action, subject, effect, wrong ORDER BY newest DESC LIMIT ?""",
            (json.dumps(list(rows)), search, limit),
        )
    return [Repeated(schema.from_row(row), row["times"]) for row in found]


async def _verdicts(path: Path, clauses: str, values: Sequence[object]) -> list[Verdict]:
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(f"SELECT * FROM verdict {clauses}", values)
    return [schema.from_row(row) for row in rows]
