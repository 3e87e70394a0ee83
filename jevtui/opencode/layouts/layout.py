"""The queries that both versions' tables can answer. Each is a transaction of its own."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, ClassVar, NamedTuple

import aiosqlite

from jevtui.opencode.layouts.messages import Message

# Few enough for OpenCode to go on truncating its log while a whole history is read.
BATCH_ROWS = 200
_NO_END = 2**63 - 1
_KEYS_COUNTED = 4
_WORD = re.compile(r"\w{1,40}")
_NEVER_SHOWN = ("type", "status", "id", "callID", "providerID", "finish", "rawFinish")


class Placed(NamedTuple):
    session: str
    directory: str
    message: Message


def field(column: str, path: str) -> str:
    """SQL for a value in a JSON column, which is null if the column is damaged."""
    return f"iif(json_valid({column}), json_extract({column}, '$.{path}'), NULL)"


def mentions(column: str) -> str:
    """SQL for whether a JSON column has `:search` in a value that may be shown.

    Parsing the JSON is slow, so two text searches come first. Without the last test, a word of the
    format itself, such as `completed`, would send every row on to be parsed in Python.
    """
    return f"""({column} LIKE :stored_search ESCAPE '!' AND NOT {_only_in_keys(column)}
        AND iif(json_valid({column}), EXISTS (
            SELECT 1 FROM json_tree({column}) node WHERE node.atom LIKE :search ESCAPE '!'
                AND (node.key NOT IN {_NEVER_SHOWN} OR node.path LIKE '%.input%')), TRUE))"""


def _only_in_keys(column: str) -> str:
    """SQL that is true if a few keys end in the search's word, and it occurs nowhere else."""

    def has_fewer(pattern: str, count: int) -> str:
        return f"{column} NOT LIKE ({' || '.join([pattern] * count)}) ESCAPE '!'"

    cases = " ".join(
        f"""WHEN {has_fewer(":key_search", count)} THEN FALSE
            WHEN {has_fewer(":stored_search", count + 1)} THEN TRUE"""
        for count in range(1, _KEYS_COUNTED + 1)
    )
    return f"CASE WHEN :key_search = '' THEN FALSE {cases} ELSE FALSE END"


def _containing(text: str) -> str:
    """A pattern for LIKE."""
    escaped = re.sub("[%_!]", r"!\g<0>", text)
    return f"%{escaped}%" if text else ""


class Layout(ABC):
    """In its SQL, a session's row is `own` and a message's is `message`."""

    SESSIONS: ClassVar[str]
    MESSAGES: ClassVar[str]
    # The column that orders a session's messages, and how an index leads to those of `:session`.
    NUMBER: ClassVar[str]
    IN_SESSION: ClassVar[str]
    IS_BUSY: ClassVar[str]
    # The model of its last reply. A session on the default model does not name one itself.
    LAST_MODEL: ClassVar[str]
    # Whether a message's stored text has `:search` in it.
    MENTIONS: ClassVar[str]
    # The `session_id` and `model` of the last `:limit` replies that came after `:since`.
    REPLIES: ClassVar[str]

    def __init__(self, store: aiosqlite.Connection, is_own: str = "TRUE") -> None:
        self._store, self._is_own = store, is_own
        self._own_ids = f"(SELECT id FROM {self.SESSIONS} own WHERE {is_own})"

    @abstractmethod
    async def _read(self, rowids: str) -> dict[int, Message]:
        """By rowid, the messages in a JSON list of rowids. One may have been deleted since."""

    async def _rows(self, query: str, **values: object) -> list[Any]:
        return list(await self._store.execute_fetchall(query, values))

    async def has(self, session: str) -> bool:
        query = f"SELECT 1 FROM {self.SESSIONS} own WHERE id = :session AND {self._is_own}"
        return bool(await self._rows(query, session=session))

    async def sessions(self, directory: str | None, limit: int, busy_since: int) -> list[Any]:
        """The fields of a `Session`, newest first."""
        return await self._rows(
            f"""SELECT CAST(id AS TEXT), CAST(parent_id AS TEXT), CAST(coalesce(title, '') AS TEXT),
                    CAST(directory AS TEXT), CAST(time_updated AS INTEGER) AS updated,
                    CASE WHEN time_updated > :busy_since THEN {self.IS_BUSY} END IS TRUE,
                    CAST(coalesce({field("model", "id")}, {self.LAST_MODEL}, '') AS TEXT),
                    CAST(tokens_input + tokens_output + tokens_reasoning
                        + tokens_cache_read + tokens_cache_write AS INTEGER),
                    CAST(cost AS REAL)
                FROM {self.SESSIONS} own
                WHERE (:directory IS NULL OR directory = :directory
                    OR substr(directory, 1, length(:directory) + 1) = :directory || '/')
                    AND {self._is_own}
                ORDER BY updated DESC LIMIT :limit""",
            directory=directory,
            limit=limit,
            busy_since=busy_since,
        )

    async def messages(
        self,
        session: str,
        *,
        after: int | None = None,
        before: int | None = None,
        newest_first: bool = False,
        search: str = "",
        batch: int = BATCH_ROWS,
    ) -> AsyncGenerator[Message]:
        """`search` leaves out most of those that lack it, without reading them."""
        ends = {
            "after": -1 if after is None else after,
            "before": _NO_END if before is None else before,
        }
        number = self.NUMBER
        while rows := await self._rows(
            f"""SELECT {number}, rowid FROM {self.MESSAGES} message
                WHERE {self.IN_SESSION} AND {number} > :after AND {number} < :before
                    AND (:search = '' OR {self.MENTIONS})
                ORDER BY {number} {"DESC" if newest_first else "ASC"} LIMIT :batch""",
            session=session,
            search=_containing(search),
            stored_search=_containing(json.dumps(search, ensure_ascii=False)[1:-1]),
            # In a value, a quote that follows a word and comes before a colon would be escaped.
            key_search=_containing(f'{search}":') if _WORD.fullmatch(search) else "",
            batch=batch,
            **ends,
        ):
            found = await self._read(json.dumps([rowid for _, rowid in rows]))
            for _, rowid in rows:
                if rowid in found:
                    yield found[rowid]
            if len(rows) < batch:
                return
            ends["before" if newest_first else "after"] = rows[-1][0]

    async def count_messages(self) -> int:
        query = f"SELECT count(*) FROM {self.MESSAGES} WHERE session_id IN {self._own_ids}"
        [(count,)] = await self._rows(query)
        return int(count)

    async def all_messages(self) -> AsyncIterator[Placed]:
        """In the order in which they were stored."""
        last = 0
        while rows := await self._rows(
            f"""SELECT message.rowid, CAST(own.id AS TEXT), CAST(own.directory AS TEXT)
                FROM {self.MESSAGES} message CROSS JOIN {self.SESSIONS} own ON own.id = session_id
                WHERE message.rowid > :last AND {self._is_own}
                ORDER BY message.rowid LIMIT :batch""",
            last=last,
            batch=BATCH_ROWS,
        ):
            found = await self._read(json.dumps([rowid for rowid, _, _ in rows]))
            for rowid, session, directory in rows:
                if rowid in found:
                    yield Placed(session, directory, found[rowid])
            last = rows[-1][0]

    async def replies_by_model(self, since: int, limit: int) -> dict[str, int]:
        query = f"""SELECT model, count(*) FROM ({self.REPLIES})
                    WHERE model IS NOT NULL AND session_id IN {self._own_ids} GROUP BY model"""
        return dict(await self._rows(query, since=since, limit=limit))
