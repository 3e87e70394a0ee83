"""Finds the rules that the person's answers speak for."""

import os
from pathlib import Path
from typing import NamedTuple

from jevtui.ledger.reading import Period, reading

APPROVALS_FOR_A_RULE = 3
MOST_RULES = 20
# What the person, a gate or the judge stopped, and what ran but should not have.
_OBJECTIONABLE = """(ending = 'denied' OR 'gate' IN ("by", raised_by)
    OR (effect = 'deny' AND waited_as IS NULL) OR (wrong AND effect = 'allow'))"""


class SuggestedRule(NamedTuple):
    project: str
    action: str
    resource: str
    approvals: int


async def read_suggested_rules(path: Path, period: Period) -> list[SuggestedRule]:
    """Rules that "always" would have written again and again, and that cover nothing objectionable.

    The objections are those of all time and all projects, whatever the period.
    """
    condition, values = period.as_sql()
    async with reading(path) as ledger:
        candidates = await ledger.execute_fetchall(
            f"""SELECT project, action, rule, count(*) FROM verdict INDEXED BY verdict_notable
                WHERE (effect != 'allow' OR waited_as IS NOT NULL OR wrong) AND {condition}
                  AND feature = 'approvals' AND rule != ''
                  AND "by" = 'person' AND ending = 'approved'
                GROUP BY 1, 2, 3 HAVING count(*) >= ? ORDER BY 4 DESC, 3 LIMIT ?""",
            [*values, APPROVALS_FOR_A_RULE, 10 * MOST_RULES],
        )
        rules = [SuggestedRule(*row) for row in candidates]
        async with ledger.execute(
            f"""SELECT DISTINCT action, subject FROM verdict INDEXED BY verdict_notable
                WHERE (effect != 'allow' OR waited_as IS NOT NULL OR wrong) AND {_OBJECTIONABLE}"""
        ) as objections:
            while rules and (batch := await objections.fetchmany(100)):
                rules = [
                    each for each in rules if not _may_cover(each, [tuple(row) for row in batch])
                ]
    return rules[:MOST_RULES]


def _may_cover(suggested: SuggestedRule, requests: list[tuple[str, str]]) -> bool:
    # Every word anywhere in the request counts, so that no other spelling of it is missed.
    words = [os.path.basename(word.strip("*/'\"")) for word in suggested.resource.split()]
    longest = max(words, key=len)
    return any(
        action == suggested.action and all(word in subject for word in words)
        for action, subject in requests
        if longest in subject
    )
