"""The ledger's format. A change adds a migration and never edits one that was released."""

import json
from sqlite3 import Row

from jevtui.ledger import summaries
from jevtui.protocol.messages import Verdict

MIGRATIONS = (
    """
    CREATE TABLE verdict (
        id TEXT NOT NULL, time INTEGER NOT NULL, feature TEXT NOT NULL,
        project TEXT NOT NULL, session TEXT NOT NULL, call TEXT NOT NULL,
        action TEXT NOT NULL, subject TEXT NOT NULL, slice TEXT NOT NULL,
        effect TEXT NOT NULL, "by" TEXT NOT NULL, step INTEGER,
        reason TEXT NOT NULL, ms REAL NOT NULL, outcome TEXT NOT NULL, facts TEXT, judgment TEXT,
        waited_as TEXT, raised_by TEXT, ending TEXT, ended INTEGER, note TEXT NOT NULL,
        rule TEXT NOT NULL, wrong INTEGER NOT NULL,
        UNIQUE (time, id)
    );
    CREATE INDEX verdict_waiting ON verdict (time) WHERE effect IN ('ask', 'hold');
    CREATE INDEX verdict_call ON verdict (session, call);
    CREATE INDEX verdict_judged ON verdict (time) WHERE judgment IS NOT NULL;
    CREATE INDEX verdict_cache_key ON verdict (json_extract(judgment, '$.cacheKey'))
        WHERE judgment IS NOT NULL;
    CREATE INDEX verdict_notable ON verdict (time)
        WHERE effect != 'allow' OR waited_as IS NOT NULL OR wrong;
    CREATE INDEX verdict_feature ON verdict (feature, time) WHERE feature != 'approvals';
    CREATE INDEX verdict_aside ON verdict (session, time) WHERE feature != 'approvals';
    CREATE TABLE cache (
        key TEXT PRIMARY KEY, time INTEGER NOT NULL, hits INTEGER NOT NULL, reply TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX cache_time ON cache (time);
    """,
    summaries.MIGRATION,
)
FORMAT_VERSION = len(MIGRATIONS)

_COLUMNS = tuple(Verdict.model_fields)
_FACTS, _JUDGMENT = _COLUMNS.index("facts"), _COLUMNS.index("judgment")


def save_verdicts(count: int) -> str:
    """It updates a verdict that is there already, since OR REPLACE would bypass the triggers."""
    names = [f'"{column}"' for column in _COLUMNS]
    values = ", ".join([f"({', '.join('?' * len(names))})"] * count)
    updates = ", ".join(f"{name} = excluded.{name}" for name in names)
    return f"""INSERT INTO verdict ({", ".join(names)}) VALUES {values}
               ON CONFLICT DO UPDATE SET {updates}"""


SAVE_VERDICT = save_verdicts(1)


def to_row(verdict: Verdict) -> list[object]:
    row = [getattr(verdict, column) for column in _COLUMNS]
    row[_FACTS] = json.dumps(verdict.facts) if verdict.facts else None
    if verdict.judgment:
        row[_JUDGMENT] = verdict.judgment.model_dump_json()
    return row


def from_row(row: Row) -> Verdict:
    judgment = row["judgment"] and json.loads(row["judgment"])
    facts = json.loads(row["facts"] or "{}")
    return Verdict.model_validate({**row, "facts": facts, "judgment": judgment})
