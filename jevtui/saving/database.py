"""The store's format. A change adds a migration and never edits one that was released.

Everything is in one SQLite file, so a crash leaves each write whole or absent. Contents are cut
into pieces, each kept once under its SHA-256 for as long as some change uses it.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from jevtui.saving.model import ABSENT, Area, Call, CannotSave, Entry, Item, State, Version

MIGRATIONS = (
    """
    CREATE TABLE change (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,
        session TEXT NOT NULL, call TEXT NOT NULL, project TEXT NOT NULL, subject TEXT NOT NULL,
        root TEXT NOT NULL, stage TEXT NOT NULL, undoes INTEGER,
        bytes INTEGER NOT NULL DEFAULT 0, watch TEXT
    );
    CREATE INDEX change_stage ON change (stage, time);
    CREATE INDEX change_call ON change (session, call);
    CREATE TABLE entry (
        change INTEGER NOT NULL, path BLOB NOT NULL, area TEXT NOT NULL, name BLOB NOT NULL,
        before TEXT NOT NULL, after TEXT, undone INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (change, path, area, name)
    ) WITHOUT ROWID;
    CREATE INDEX entry_path ON entry (path) WHERE after IS NOT NULL;
    CREATE TABLE piece (digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
    CREATE TABLE uses (
        change INTEGER NOT NULL, digest BLOB NOT NULL, PRIMARY KEY (change, digest)
    ) WITHOUT ROWID;
    CREATE INDEX uses_digest ON uses (digest);
    CREATE TABLE pin (
        change INTEGER NOT NULL, repository BLOB NOT NULL, ref TEXT NOT NULL,
        PRIMARY KEY (change, repository, ref)
    ) WITHOUT ROWID;
    """,
)
# Other sessions save between transactions, so a large job is cut into short ones.
ROWS_AT_ONCE = 500
_FEW_ROWS, _FEW_BYTES = 100, 2**20
_ROW_BYTES = 2048


class Database:
    """Opens on first use, and may be shared between threads."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "saved.db"
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        # Roughly how much has been written since the store was last tidied.
        self.added_bytes = 0

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def exists(self) -> bool:
        return os.access(self.path, os.F_OK)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._connected() as connection:
            return connection.execute(query, values).fetchall()

    def script(self, statements: str) -> None:
        with self._connected() as connection:
            connection.executescript(statements)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Inside another, it is part of that one."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def at_once_if_few(self, rows: int, size: int = 0) -> AbstractContextManager[object]:
        """One transaction for all the steps of a small job. A large job's steps each have one."""
        return self.transaction() if rows < _FEW_ROWS and size < _FEW_BYTES else nullcontext()

    def in_batches(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        listed = list(rows)
        for start in range(0, len(listed), ROWS_AT_ONCE):
            with self.transaction() as connection:
                connection.executemany(statement, listed[start : start + ROWS_AT_ONCE])
                self.added_bytes += _ROW_BYTES * min(ROWS_AT_ONCE, len(listed))
            if start + ROWS_AT_ONCE < len(listed):
                _let_others_in()

    def delete_entries(self, change: int, *, only_unchanged: bool = False) -> None:
        query = "SELECT change, path, area, name FROM entry WHERE change = ?"
        self.in_batches(
            "DELETE FROM entry WHERE change = ? AND path = ? AND area = ? AND name = ?",
            self.long_read(f"{query} AND after IS NULL" if only_unchanged else query, change),
        )

    def long_read(self, query: str, *values: object) -> list[Any]:
        """Like `rows`, but on a connection of its own if there are many, to hold up no save."""
        with self._connected() as connection, closing(connection.execute(query, values)) as cursor:
            if len(first := cursor.fetchmany(ROWS_AT_ONCE)) < ROWS_AT_ONCE:
                return first
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as connection:
                return connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise CannotSave(f"{self.path} cannot be read ({error})") from error

    def open_changes(self, call: Call) -> list[int]:
        """The subject tells apart the calls of a script, which share its id."""
        if not (self._connection or self.exists()):
            return []
        rows = self.rows(
            "SELECT id FROM change INDEXED BY change_call "
            "WHERE session = ? AND call = ? AND subject = ? AND stage = 'open'",
            *map(storable, (call.session, call.id, call.subject)),
        )
        return [row[0] for row in rows]

    def entries(self, change: int, most: int = -1, *, is_open: bool) -> list[Entry]:
        """All the files saved for an open change, or the first of what a finished one changed."""
        query = "SELECT path, area, name, before, after, undone FROM entry WHERE change = ? AND "
        if is_open:
            query, most = f"{query} area = 'file' LIMIT ?", -1
        else:
            query += f"after IS NOT NULL {'ORDER BY undone' if most > 0 else ''} LIMIT ?"
        return [
            Entry(
                Item(os.fsdecode(path), Area(area), os.fsdecode(name)),
                decode(before),
                decode(after) if after else ABSENT,
                bool(undone),
            )
            for path, area, name, before, after, undone in self.long_read(query, change, most)
        ]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                is_idle = self._connection and not self._connection.in_transaction
                if is_idle and not self.exists():
                    # The person deleted the store. The unlinked file would keep nothing.
                    self.close()
                self._connection = self._connection or self._open()
                yield self._connection
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                    raise CannotSave("the disk is full") from error
                raise CannotSave(f"{self.path} cannot be used ({error})") from error

    def _open(self) -> sqlite3.Connection:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.chmod(0o700)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise CannotSave(f"{self.path} cannot be made ({error.strerror})") from error
        connection = sqlite3.connect(
            self.path, timeout=30, isolation_level=None, check_same_thread=False
        )
        [(version,)] = connection.execute("PRAGMA user_version")
        if version > len(MIGRATIONS):
            connection.close()
            raise CannotSave(f"{self.path} was written by a newer jevtui")
        if not version:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        # A checkpoint waits for the disk, and so does the save that sets it off. Make them rare.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 16777216;"
        )
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            connection.executescript(
                f"BEGIN IMMEDIATE; {migration} PRAGMA user_version = {number}; COMMIT;"
            )
        return connection


def _let_others_in() -> None:
    """A lock that is taken again at once would never go to the thread that waits for it."""
    time.sleep(0.0002)


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def key_of(item: Item) -> tuple[bytes, str, bytes]:
    return os.fsencode(item.path), item.area.value, os.fsencode(item.name)


def encode(version: Version) -> str:
    return json.dumps([version.state, version.data.hex(), *version[2:]])


def decode(text: str) -> Version:
    state, data, *numbers = json.loads(text)
    return Version(State(state), bytes.fromhex(data), *numbers)
