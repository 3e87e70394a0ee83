"""The judge's cached answers. Their subjects come from the verdicts that used them."""

import json
from pathlib import Path

from jevtui.ledger.reading import reading
from jevtui.protocol.messages import Message

_QUERY = """
    SELECT key, cache.time, hits, reply, action, subject, project,
           json_extract(judgment, '$.outcome') AS outcome
    FROM cache INDEXED BY cache_time LEFT JOIN verdict ON verdict.rowid = (
        SELECT max(rowid) FROM verdict INDEXED BY verdict_cache_key
        WHERE judgment IS NOT NULL AND json_extract(judgment, '$.cacheKey') = +cache.key)
    WHERE (?1 = '' OR instr(lower(coalesce(action || ' ' || subject, '') || ' ' || key), lower(?1)))
      AND (?2 = '' OR outcome = ?2)
    ORDER BY cache.time DESC LIMIT ?3
"""


class CachedAnswer(Message):
    key: str
    time: int
    hits: int
    model: str
    input_tokens: int
    # The probability of yes, by question.
    answers: dict[str, float]
    # Of the latest verdict that used it; None if the ledger holds no such verdict.
    action: str | None
    subject: str | None
    project: str | None
    outcome: str | None


async def cached_answers(
    path: Path, *, search: str = "", outcome: str = "", limit: int
) -> list[CachedAnswer]:
    """The newest that match, newest first."""
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(_QUERY, (search, outcome, limit))
    return [CachedAnswer.model_validate({**row, **_from_reply(row["reply"])}) for row in rows]


async def count_cached(path: Path) -> int:
    async with reading(path) as ledger:
        [(count,)] = await ledger.execute_fetchall("SELECT count(*) FROM cache")
    return int(count)


def _from_reply(stored: str) -> dict[str, object]:
    reply = json.loads(stored)
    answers = {name: each["noul"] for name, each in reply["answers"].items() if "noul" in each}
    return {"model": reply["model"], "answers": answers, **reply["usage"]}
