"""The judge's cached answers. Their subjects come from the verdicts that used them."""

import json
from pathlib import Path
from typing import Any

from jevtui.ledger.reading import reading
from jevtui.protocol.messages import Message

# The first test of a search is one pass, which spares most answers the look-up of their verdict.
_QUERY = """
    SELECT key, cache.time, hits, reply, action, subject, project,
           json_extract(judgment, '$.outcome') AS outcome
    FROM cache INDEXED BY cache_time LEFT JOIN verdict ON verdict.rowid = (
        SELECT max(rowid) FROM verdict INDEXED BY verdict_cache_key
        WHERE judgment IS NOT NULL AND json_extract(judgment, '$.cacheKey') = +cache.key)
    WHERE (?1 = '' OR instr(lower(key || reply), lower(?1)) OR +key IN (
            SELECT json_extract(judgment, '$.cacheKey') FROM verdict INDEXED BY verdict_judged
            WHERE judgment IS NOT NULL AND instr(lower(action || ' ' || subject), lower(?1))))
      AND (?1 = '' OR instr(lower(coalesce(action || ' ' || subject, reply) || key), lower(?1)))
      AND (?2 = '' OR outcome = ?2)
    ORDER BY cache.time DESC LIMIT ?3
"""


class CachedAnswer(Message):
    key: str
    time: int
    hits: int
    model: str
    input_tokens: int
    # By question: the probability of yes, or in words a choice or a rating.
    answers: dict[str, float | str]
    # Of the latest verdict that used it; None if the ledger holds no such verdict.
    action: str | None
    subject: str | None
    project: str | None
    outcome: str | None

    @property
    def label(self) -> str:
        """What was judged or, where the ledger does not say, what was asked."""
        if "injection" in self.answers:
            return "A screened page or result"
        return self.subject or f"Questions on {', '.join(self.answers)}"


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


def _value(answer: dict[str, Any]) -> object:
    return answer.get("noul", answer.get("choice", f"level {answer.get('score', 0):.3g}"))


def _from_reply(stored: str) -> dict[str, object]:
    reply = json.loads(stored)
    answers = {name: _value(each) for name, each in reply["answers"].items()}
    return {"model": reply["model"], "answers": answers, **reply["usage"]}
