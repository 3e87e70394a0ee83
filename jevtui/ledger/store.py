"""The engine's handle on the ledger. Writes are queued, so that they never delay a verdict."""

import asyncio
import logging
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path

import aiosqlite

from jevtui.errors import JevtuiError
from jevtui.ledger import schema
from jevtui.ledger.reading import recent_verdicts, require_known_format
from jevtui.protocol.messages import Mark, Verdict

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.02
RETRY_SECONDS = 2.0
# While the ledger cannot be written. What the person was asked or did is queued even past this.
MAX_QUEUED_WRITES = 20_000
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_COUNT_HITS = "UPDATE cache SET hits = hits + ?2 WHERE key = ?1"
_ROWS_AT_ONCE = 32
# SQLite's thread must win the interpreter back from the busy loop after every statement.
_SAVE_VERDICTS = schema.save_verdicts(_ROWS_AT_ONCE)

Write = tuple[str, Sequence[object]]


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        self._database: aiosqlite.Connection | None = None
        self._file: os.stat_result | None = None
        self._queue: list[Write] = []
        self._unsaved = 0
        self._writer: asyncio.Task[None] | None = None
        self._busy = asyncio.Lock()

    def record(self, verdict: Verdict) -> None:
        """Save a verdict, or replace it once its wait has ended."""
        if self._is_full and verdict.is_automatic:
            self._unsaved += 1
        else:
            self._enqueue(schema.SAVE_VERDICT, schema.to_row(verdict))

    async def take_over(self, recent: int) -> list[Verdict]:
        """Close the waits that an earlier engine left open, and return its last verdicts."""
        self._enqueue(
            """UPDATE verdict SET waited_as = effect, raised_by = "by", effect = 'deny',
               "by" = 'fail', ending = 'withdrawn', note = 'The engine stopped while it waited.'
               WHERE effect IN ('ask', 'hold')""",
            (),
        )
        await self.flush()
        try:
            return [] if self.problem else await recent_verdicts(self.path, recent)
        except (JevtuiError, ValueError) as error:
            log.error("cannot read the last verdicts: %s", error)
            if _is_damage(error.__cause__):
                async with self._busy:
                    await self._set_aside()
            return []

    def prune(self, keep_days: int) -> None:
        oldest = int((time.time() - keep_days * 86_400) * 1000)
        self._enqueue("DELETE FROM verdict WHERE time < ?", (oldest,))
        self._enqueue("DELETE FROM daily_count WHERE count = 0", ())
        self._enqueue("DELETE FROM cache WHERE time < ?", (oldest,))

    def store_reply(self, key: str, reply: str) -> None:
        now = int(time.time() * 1000)
        if not self._is_full:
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
        if not self._is_full:
            self._enqueue(_COUNT_HITS, (key,))

    async def stored_reply(self, key: str) -> str | None:
        # `_file` is set last: a verdict must not wait for a long migration.
        if self._database is None or self._file is None or self.problem:
            return None
        try:
            rows = await self._database.execute_fetchall(
                "SELECT reply FROM cache WHERE key = ?", (key,)
            )
        # A `ValueError` says that a failed write has just closed the connection.
        except (sqlite3.Error, ValueError) as error:
            log.warning("cannot read the cache: %s", error)
            return None
        return next((str(row[0]) for row in rows), None)

    async def flush(self) -> None:
        """Write what is queued. On a fault it stays queued, and `problem` says why."""
        async with self._busy:
            batch = self._queue[:]
            try:
                await self._write(batch)
            except (sqlite3.Error, OSError, JevtuiError) as error:
                await self._recover_from(error)
                return
            del self._queue[: len(batch)]
            if self._unsaved:
                log.error("%d verdicts were not saved while the queue was full", self._unsaved)
            self.problem, self._unsaved = "", 0

    async def close(self) -> None:
        await self.flush()
        if self._writer:
            self._writer.cancel()
        async with self._busy:
            await self._disconnect()

    @property
    def _is_full(self) -> bool:
        return len(self._queue) >= MAX_QUEUED_WRITES

    def _enqueue(self, statement: str, values: Sequence[object]) -> None:
        self._queue.append((statement, values))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_until_empty())

    async def _write_until_empty(self) -> None:
        while self._queue:
            await asyncio.sleep(RETRY_SECONDS if self.problem else BATCH_SECONDS)
            await self.flush()

    async def _write(self, batch: list[Write]) -> None:
        # Writes to a file that has been deleted or replaced would succeed, and be lost.
        if self._database and not self._is_in_place():
            await self._disconnect()
        database = self._database or await self._connect()
        try:
            for statement, rows in _runs(batch):
                await _execute_all(database, statement, rows)
        except (OverflowError, UnicodeError):
            await database.rollback()
            # One value that SQLite cannot hold must not cost the writes around it.
            for statement, rows in _runs(batch):
                for values in rows:
                    with suppress(OverflowError):
                        await database.execute(statement, list(map(_storable, values)))
        await database.commit()

    def _is_in_place(self) -> bool:
        return bool(
            self._file and self.path.exists() and os.path.samestat(self._file, self.path.stat())
        )

    async def _connect(self) -> aiosqlite.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        self._file, file = None, self.path.stat()
        self._database = database = await aiosqlite.connect(self.path, timeout=1)
        version = await require_known_format(database, self.path)
        await database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        for number, migration in enumerate(schema.MIGRATIONS[version:], start=version + 1):
            await database.executescript(
                f"BEGIN; {migration}; PRAGMA user_version = {number}; COMMIT"
            )
        self._file = file
        return database

    async def _recover_from(self, error: Exception) -> None:
        await self._disconnect()
        problem = f"Verdicts are not being saved to {self.path}: {error}"
        if problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
        if _is_damage(error):
            await self._set_aside()

    async def _set_aside(self) -> None:
        await self._disconnect()
        aside = f"{self.path}.damaged-{time.time_ns()}"
        try:
            for suffix in ("-shm", "-wal", ""):
                if (file := Path(f"{self.path}{suffix}")).exists():
                    file.rename(aside + suffix)
        except OSError as error:
            log.error("the damaged ledger cannot be set aside: %s", error)
        else:
            log.error("the damaged ledger is kept as %s", aside)

    async def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            await database.close()


def _runs(batch: list[Write]) -> Iterator[tuple[str, list[Sequence[object]]]]:
    """Each table's writes in order, in few runs: a run waits for a turn of the busy loop."""
    hits = Counter(values[0] for statement, values in batch if statement == _COUNT_HITS)
    others = [write for write in batch if write[0] != _COUNT_HITS]
    others.sort(key=lambda write: " cache " in write[0])
    for statement, writes in groupby(others, key=lambda write: write[0]):
        yield statement, [values for _, values in writes]
    if hits:
        yield _COUNT_HITS, list(hits.items())


async def _execute_all(
    database: aiosqlite.Connection, statement: str, rows: list[Sequence[object]]
) -> None:
    if statement == schema.SAVE_VERDICT and len(rows) >= _ROWS_AT_ONCE:
        whole = len(rows) - len(rows) % _ROWS_AT_ONCE
        starts = range(0, whole, _ROWS_AT_ONCE)
        joined = [list(chain(*rows[start : start + _ROWS_AT_ONCE])) for start in starts]
        await database.executemany(_SAVE_VERDICTS, joined)
        rows = rows[whole:]
    await database.executemany(statement, rows)


def _storable(value: object) -> object:
    """A file's name need not be UTF-8."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _is_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED
