"""Two tables that triggers keep in step with `verdict`, so that a long period reads quickly.

`daily_count` sums the verdicts of each day, kind and project. `score` has one short row for each
judged request. This text is part of the ledger's format 2: to change it, add a migration.
"""

from itertools import zip_longest
from typing import NamedTuple

DAY_MS = 86_400_000
BANDS = 20
QUESTIONS = ("reversible", "serves_task", "harmful")
ESCALATION_QUESTIONS = ("risk", "destructive", "secret", "privileged")
NOT_ASKED = 255
SEEN_WHOLE, WANTED, UNWANTED, AUTOMATIC = 1, 2, 4, 8


class Kind(NamedTuple):
    """What the verdicts that are counted together have in common. It is stored as a JSON array."""

    feature: str
    outcome: str
    is_command_or_edit: int
    step: int | None
    effect: str
    by: str
    ending: str | None
    # Before any wait.
    first_effect: str
    first_by: str
    # The rest is None unless the judge was asked.
    judged: str | None
    is_escalation: int | None
    missed: str | None
    fault: str | None
    band: int | None


def _judgment(path: str) -> str:
    return f"json_extract(judgment, '$.{path}')"


def _fact(name: str) -> str:
    return f"CAST(iif(json_valid(facts), json_extract(facts, '$.{name}'), NULL) AS REAL)"


KIND = f"""json_array(
    feature, outcome, action IN ('shell', 'edit'), step, effect, "by", ending,
    coalesce(waited_as, effect), coalesce(raised_by, "by"), {_judgment("outcome")},
    {_judgment("isEscalation")}, {_judgment("missed")}, {_judgment("fault")},
    min(CAST(round({_judgment("confidence")} * {BANDS}, 7) AS INTEGER), {BANDS - 1}))"""
# What is summed, by its column in `daily_count`.
MEASURES = {
    "count": "1",
    "ms": "ms",
    "wrong": "wrong",
    "tokens": f"coalesce({_judgment('inputTokens')}, 0)",
    "saved_usd": f"coalesce({_fact('savedUsd')}, 0)",
    "tokens_cut": f"coalesce({_fact('tokensBefore')} - {_fact('tokensAfter')}, 0)",
}
SUMS = ", ".join(f"total({measure}) AS {name}" for name, measure in MEASURES.items())
_DAILY_COUNTS = f"""
    SELECT time / {DAY_MS} AS day, {KIND} AS kind, project, {SUMS} FROM verdict GROUP BY 1, 2, 3"""


def _packed(question: str | None) -> str:
    # Even bytes are whole hundredths and odd ones lie between, so ≥ and ≤ are both exact.
    hundredths = f"round({_judgment(f'scores.{question}.value')} * 100, 7)"
    whole = f"CAST({hundredths} AS INTEGER)"
    return f"coalesce(2 * {whole} + ({hundredths} > {whole}), {NOT_ASKED})" if question else "0"


_SCORE_BYTES = ", ".join(
    f"255 & iif({_judgment('isEscalation')}, {_packed(escalating)}, {_packed(question)})"
    for question, escalating in zip_longest(QUESTIONS, ESCALATION_QUESTIONS)
)
_FLAGS = f"""{SEEN_WHOLE} * {_judgment("seenWhole")} + CASE
    WHEN "by" = 'person' THEN iif(ending = 'denied', {UNWANTED}, {WANTED})
    WHEN waited_as IS NOT NULL OR effect IN ('ask', 'hold') THEN 0
    WHEN wrong THEN {AUTOMATIC} + iif(effect = 'allow', {UNWANTED}, {WANTED})
    ELSE {AUTOMATIC} END"""
# `source` is the escalated action, if any, and then 1 for the fallback or 0 for Jev.
# `packed` is in hexadecimal: four scores, the flags, three spare bytes, and eight for the rowid.
_SCORES = f"""
    SELECT iif({_judgment("isEscalation")}, action, '')
            || (coalesce(raised_by, "by") = 'fallback') AS source,
        time, rowid AS verdict_row, project,
        printf('%02x%02x%02x%02x%02x000000%016x', {_SCORE_BYTES}, {_FLAGS}, rowid) AS packed
    FROM verdict
    WHERE judgment IS NOT NULL AND feature = 'approvals' AND {_judgment("outcome")} != 'fail'"""


def _counting(row: str, sign: str) -> str:
    signed = ", ".join(f"{sign}({measure})" for measure in MEASURES.values())
    return f"""
        INSERT INTO daily_count
        SELECT time / {DAY_MS}, {KIND}, project, {signed}
        FROM verdict WHERE rowid = {row}.rowid
        ON CONFLICT DO UPDATE SET {", ".join(f"{n} = {n} + excluded.{n}" for n in MEASURES)};"""


_ADD = f"""{_counting("NEW", "+")}
    INSERT INTO score {_SCORES} AND NEW.judgment IS NOT NULL AND rowid = NEW.rowid;"""
_TAKE_AWAY = f"""{_counting("OLD", "-")}
    DELETE FROM score WHERE (source, time, verdict_row) =
        (SELECT source, time, verdict_row FROM ({_SCORES} AND rowid = OLD.rowid));"""

MIGRATION = f"""
    CREATE TABLE daily_count (
        day INTEGER NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL,
        {", ".join(f"{name} NUMERIC NOT NULL" for name in MEASURES)},
        PRIMARY KEY (day, kind, project)
    ) WITHOUT ROWID;
    CREATE TABLE score (
        source TEXT NOT NULL, time INTEGER NOT NULL, verdict_row INTEGER NOT NULL,
        project TEXT NOT NULL, packed TEXT NOT NULL,
        PRIMARY KEY (source, time, verdict_row)
    ) WITHOUT ROWID;
    INSERT INTO daily_count {_DAILY_COUNTS};
    INSERT INTO score {_SCORES};
    CREATE TRIGGER verdict_inserted AFTER INSERT ON verdict BEGIN {_ADD} END;
    CREATE TRIGGER verdict_updating BEFORE UPDATE ON verdict BEGIN {_TAKE_AWAY} END;
    CREATE TRIGGER verdict_updated AFTER UPDATE ON verdict BEGIN {_ADD} END;
    CREATE TRIGGER verdict_deleting BEFORE DELETE ON verdict BEGIN {_TAKE_AWAY} END;
"""
# For a reader of a ledger that no engine has migrated yet.
STAND_INS = f"""
    CREATE TEMP VIEW daily_count AS {_DAILY_COUNTS};
    CREATE TEMP VIEW score AS {_SCORES};
"""
