"""The engine's handle on the ledger. Writes are queued, so that they never delay a verdict."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import aiosqlite

from jevtui.errors import JevtuiError
from jevtui.ledger import schema
from jevtui.ledger.reading import require_known_format
from jevtui.protocol.messages import Mark, Verdict

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.02
RETRY_SECONDS = 2.0
MAX_QUEUED_WRITES = 50_000
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        self._database: aiosqlite.Connection | None = None
        self._queue: deque[tuple[str, Sequence[object]]] = deque(maxlen=MAX_QUEUED_WRITES)
        self._writer: asyncio.Task[None] | None = None
        self._busy = asyncio.Lock()

    def record(self, verdict: Verdict) -> None:
        """Save a verdict, or replace it once its wait has ended."""
        self._enqueue(schema.SAVE_VERDICT, schema.to_row(verdict))

    def withdraw_leftovers(self) -> None:
        """Close the waits that an earlier engine left open when it died."""
        self._enqueue(
            """UPDATE verdict SET waited_as = effect, raised_by = "by", effect = 'deny',
               "by" = 'fail', ending = 'withdrawn', note = 'The engine stopped while it waited.'
               WHERE effect IN ('ask', 'hold')""",
            (),
        )

    def prune(self, keep_days: int) -> None:
        oldest = int((time.time() - keep_days * 86_400) * 1000)
        self._enqueue("DELETE FROM verdict WHERE time < ?", (oldest,))
        self._enqueue("DELETE FROM cache WHERE time < ?", (oldest,))

    def store_reply(self, key: str, reply: str) -> None:
        now = int(time.time() * 1000)
        self._enqueue("INSERT OR REPLACE INTO cache VALUES (?, ?, 0, ?)", (key, now, reply))

    def mark(self, mark: Mark) -> None:
        values = (mark.wrong, mark.time, mark.id)
        self._enqueue("UPDATE verdict SET wrong = ? WHERE time = ? AND id = ?", values)

    def evict(self, key_prefix: str) -> None:
        self._enqueue("DELETE FROM cache WHERE key >= ?1 AND key < ?1 || 'g'", (key_prefix,))

    async def flush_or_raise(self) -> None:
        await self.flush()
        if self.problem:
            raise JevtuiError(self.problem)

    def count_hit(self, key: str) -> None:
        self._enqueue("UPDATE cache SET hits = hits + 1 WHERE key = ?", (key,))

    async def stored_reply(self, key: str) -> str | None:
        if self._database is None or self.problem:
            return None
        try:
            rows = await self._database.execute_fetchall(
                "SELECT reply FROM cache WHERE key = ?", (key,)
            )
        except sqlite3.Error as error:
            log.warning("cannot read the cache: %s", error)
            return None
        return next((str(row[0]) for row in rows), None)

    async def flush(self) -> None:
        """Write what is queued. On a fault it stays queued, and `problem` says why."""
        async with self._busy:
            batch = list(self._queue)
            self._queue.clear()
            try:
                await self._write(batch)
                self.problem = ""
            except (sqlite3.Error, OSError, JevtuiError) as error:
                self._queue = deque([*batch, *self._queue], maxlen=MAX_QUEUED_WRITES)
                await self._recover_from(error)

    async def close(self) -> None:
        await self.flush()
        if self._writer:
            self._writer.cancel()
        async with self._busy:
            await self._disconnect()

    def _enqueue(self, statement: str, values: Sequence[object]) -> None:
        self._queue.append((statement, values))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_until_empty())

    async def _write_until_empty(self) -> None:
        while self._queue:
            await asyncio.sleep(RETRY_SECONDS if self.problem else BATCH_SECONDS)
            await self.flush()

    async def _write(self, batch: list[tuple[str, Sequence[object]]]) -> None:
        database = self._database or await self._connect()
        for statement, writes in groupby(batch, key=lambda write: write[0]):
            await database.executemany(statement, [values for _, values in writes])
        await database.commit()

    async def _connect(self) -> aiosqlite.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        self._database = database = await aiosqlite.connect(self.path, timeout=1)
        version = await require_known_format(database, self.path)
        await database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        for number, migration in enumerate(schema.MIGRATIONS[version:], start=version + 1):
            await database.executescript(
                f"BEGIN; {migration}; PRAGMA user_version = {number}; COMMIT"
            )
        return database

    async def _recover_from(self, error: Exception) -> None:
        await self._disconnect()
        problem = f"Verdicts are not being saved to {self.path}: {error}"
        if problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            aside = f"{self.path}.damaged-{time.time_ns()}"
            for suffix in ("", "-wal", "-shm"):
                if (file := Path(f"{self.path}{suffix}")).exists():
                    file.rename(aside + suffix)
            log.error("the damaged ledger is kept as %s", aside)

    async def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            await database.close()
