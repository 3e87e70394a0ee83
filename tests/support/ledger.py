"""Builds verdicts, and puts them in a ledger that no engine has open yet."""

import hashlib
import itertools
import json
import sqlite3
import time
from contextlib import closing

from jevtui.features.approvals.bars import resolve
from jevtui.features.approvals.tunable_bars import tunable_bars_of
from jevtui.ledger import schema
from jevtui.protocol.messages import Step, Verdict
from jevtui.settings.models import Approvals

_numbers = itertools.count()


def verdict(subject, project="/project", *, age=0, **fields):
    """`age` is in seconds."""
    plain = {
        "id": f"{next(_numbers):08x}",
        "time": int((time.time() - age) * 1000),
        "project": str(project),
        "session": "session",
        "call": "",
        "action": "shell",
        "subject": subject,
        "slice": subject.split()[0],
        "effect": "allow",
        "by": "local",
        "step": None if "feature" in fields else Step.LOCAL_ALLOW,
        "reason": "It only reads.",
        "ms": 0.2,
    }
    return Verdict(**plain | fields)


def judged(subject, scores, project="/project", *, answer=None, seen_whole=True, **fields):
    """At the default bars. `answer` is the person's: approved or denied."""
    by, escalation = fields.pop("by", "judge"), fields.pop("escalation", "")
    tunable = tunable_bars_of(Approvals(), escalation)
    judgment, reason = resolve(scores, tunable.limits, seen_whole=seen_whole)
    judgment.is_escalation = bool(escalation)
    judgment.model, judgment.input_tokens = "made-up", 400 * (by != "cache")
    judgment.cache_key = hashlib.sha256(subject.encode()).hexdigest()
    result = {"effect": tunable.effects[judgment.outcome], "by": by, "ms": 300}
    if answer:
        result |= {"effect": "allow" if answer == "approved" else "deny", "by": "person"}
        result |= {"waited_as": "ask", "raised_by": by, "ending": answer}
    result |= {"step": Step.JUDGE, "reason": reason, "judgment": judgment}
    return verdict(subject, project, **result | fields)


def escalated(subject, scores, project="/project", *, action="shell", **fields):
    return judged(subject, scores, project, action=action, escalation=action, **fields)


def scoring(reversible, harmful=0.05):
    return {"reversible": reversible, "serves_task": 0.95, "harmful": harmful}


def save(path, verdicts):
    """Each judgment's answers go to the cache too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as ledger, ledger:
        ledger.executescript(
            f"""PRAGMA synchronous = OFF; {";".join(schema.MIGRATIONS)};
                PRAGMA user_version = {schema.FORMAT_VERSION}"""
        )
        ledger.executemany(schema.SAVE_VERDICT, map(schema.to_row, verdicts))
        ledger.executemany(
            "INSERT INTO cache VALUES (?, ?, 0, ?) ON CONFLICT DO UPDATE SET hits = hits + 1",
            [(v.judgment.cache_key, v.time, _reply(v.judgment)) for v in verdicts if v.judgment],
        )


def _reply(judgment):
    answers = {name: {"type": "noul", "noul": s.value} for name, s in judgment.scores.items()}
    return json.dumps({"model": judgment.model, "answers": answers, "usage": {"input_tokens": 400}})


def features_rows(project, *, age=0):
    """One of each feature that the dashboard knows more about, and one that it does not."""
    items = [
        {"tool": "read", "subject": "a.py", "characters": 90, "kept": True, "why": "Still open."},
        {
            "tool": "shell",
            "subject": "make",
            "characters": 4000,
            "kept": False,
            "why": "Run again.",
        },
    ]
    rows = {
        "routing": ("switched", "Tidy up", {"to": "small", "confidence": 0.9, "savedUsd": 1.25}),
        "novelty": ("noticed", "something new", {"depth": [1, 2]}),
        "screen": ("flagged", "https://example.com/a", {"junk": 0.1, "injection": 0.55}),
        "compaction": (
            "pruned",
            "s",
            {"tokensBefore": 90_000, "tokensAfter": 30_000, "items": items},
        ),
    }
    return [
        verdict(subject, project, age=age, feature=name, outcome=outcome, facts=facts, reason=why)
        for name, (outcome, subject, facts) in rows.items()
        for why in [f"The reason of {name}."]
    ]
