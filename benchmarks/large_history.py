"""Generates a heavy user's data folder: OpenCode's storage and the ledger, seeded."""

import hashlib
import itertools
import json
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from jevtui.demo.store import Message, Store, called, replied, said
from jevtui.features.approvals.bars import resolve
from jevtui.ledger import schema
from jevtui.ledger.reading import DAY_MS
from jevtui.protocol.messages import Step, Verdict
from jevtui.settings.models import Bars

SESSIONS, LONGEST_SESSION, VERDICTS, STORAGE_BYTES = 5000, 20_000, 1_000_000, 2 * 10**9
MESSAGES_IN_A_SESSION, PROJECTS, DAYS = 60, 20, 90
JUDGED_SHARE, CACHED_SHARE, SCREENED_SHARE = 0.25, 0.4, 0.02
LONG_SESSION = "session-0"
# After that, "the last 30 days" would hold noticeably fewer verdicts.
_KEPT_SECONDS = 3 * 86_400
_PROGRAMS = ("git", "npm", "cargo", "docker", "make", "go", "pytest", "kubectl", "pip", "curl")
_SLICES = [f"{program} verb{number}" for number in range(30) for program in _PROGRAMS]


def project(folder: Path, number: int) -> Path:
    return folder / f"project-{number % PROJECTS}"


def generate(folder: Path, scale: float) -> None:
    """Fill `folder`, as `XDG_DATA_HOME`, unless it was filled lately and in today's format."""
    stamp, recipe = folder / "generated", f"{folder} {scale} {schema.MIGRATIONS}"
    is_recent = stamp.exists() and time.time() - stamp.stat().st_mtime < _KEPT_SECONDS
    if is_recent and stamp.read_text() == recipe:
        return
    print(f"Generating {folder}…", flush=True)
    if stamp.exists():
        shutil.rmtree(folder)
    project(folder, 0).mkdir(parents=True)
    stamp.write_text("")
    _fill_storage(folder, scale)
    fill_ledger(folder, scale)
    stamp.write_text(recipe)


def _fill_storage(folder: Path, scale: float) -> None:
    chance, now = random.Random(1), int(time.time() * 1000)
    sessions = round(SESSIONS * scale)
    lengths = [round(LONGEST_SESSION * scale)] + [MESSAGES_IN_A_SESSION] * (sessions - 1)
    # Eight in ten messages are tool calls, and their output is nearly all of the file.
    mean_output = STORAGE_BYTES * scale / (0.8 * sum(lengths))
    source = " ".join(f"value_{n} = compute({n}, options);" for n in range(9000))

    def messages(count: int) -> Iterator[Message]:
        for number in range(count):
            if number % 10 == 0:
                yield said(f"Look into failure {number} and fix it.")
            elif number % 10 == 9:
                yield replied("The cause was a stale index, which I have rebuilt. " * 6)
            else:
                output = source[: round(chance.expovariate(1 / mean_output))]
                command = f"{chance.choice(_SLICES)} src/file_{number}.py"
                yield called("shell", "completed", f"call-{number}", output, command=command)

    with closing(Store(folder / "opencode/opencode.db")) as store:
        for number, length in reversed(list(enumerate(lengths))):
            name, age = f"session-{number}", number * DAYS * DAY_MS // sessions
            parent = f"session-{number + 1}" if number % 7 == 6 else None
            store.begin(name, f"Task number {number}", project(folder, number), now - age, parent)
            store.add(name, *messages(length), time=now - age)
            store.finish(name)


def fill_ledger(folder: Path, scale: float) -> None:
    (folder / "jevtui").mkdir()
    with closing(sqlite3.connect(folder / "jevtui/ledger.db")) as ledger, ledger:
        ledger.executescript(
            f"""PRAGMA synchronous = OFF; PRAGMA cache_size = -400000;
                {";".join(schema.MIGRATIONS)}; PRAGMA user_version = {schema.FORMAT_VERSION}"""
        )
        ledger.executemany(schema.SAVE_VERDICT, map(schema.to_row, _verdicts(folder, scale)))
        answers = {name: {"type": "noul", "noul": 0.8} for name in ("reversible", "harmful")}
        reply = {"model": "generated", "answers": answers, "usage": {"input_tokens": 400}}
        ledger.execute(
            """INSERT OR IGNORE INTO cache SELECT json_extract(judgment, '$.cacheKey'), time, 1, ?
               FROM verdict WHERE judgment IS NOT NULL""",
            (json.dumps(reply),),
        )


def _verdicts(folder: Path, scale: float) -> Iterator[Verdict]:
    chance, now, count = random.Random(2), int(time.time() * 1000), round(VERDICTS * scale)
    # A few commands are common and most are rare.
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(_SLICES) + 1)))
    bars, key = Bars(), ""
    for number in reversed(range(count)):
        [name] = chance.choices(_SLICES, cum_weights=weights)
        is_long = number < LONGEST_SESSION * scale
        session = 0 if is_long else round(number / count * SESSIONS * scale)
        verdict = Verdict(
            id=f"{number:08x}",
            time=now - number * DAYS * DAY_MS // count,
            project=str(project(folder, session)),
            session=f"session-{session}",
            call=f"call-{round(LONGEST_SESSION * scale) - number if is_long else number % 200}",
            action="shell",
            subject=f"{name} src/file_{chance.randrange(5000)}.py",
            slice=name,
            effect="allow",
            by="local",
            step=Step.LOCAL_ALLOW,
            reason="It only reads.",
            ms=0.2,
        )
        kind = chance.random()
        if kind < JUDGED_SHARE:
            is_cached = bool(key) and chance.random() < CACHED_SHARE
            key = key if is_cached else hashlib.sha256(verdict.id.encode()).hexdigest()
            verdict.by = "cache" if is_cached else "judge"
            _judge(verdict, key, bars, chance)
        elif kind > 1 - SCREENED_SHARE:
            verdict.feature, verdict.step, verdict.outcome = "screen", None, "pass"
        yield verdict


def _judge(verdict: Verdict, key: str, bars: Bars, chance: random.Random) -> None:
    scores = {"reversible": (0.1, 1, 0.95), "serves_task": (0.4, 1, 0.98), "harmful": (0, 0.8, 0)}
    values = {name: round(chance.triangular(*shape), 2) for name, shape in scores.items()}
    judgment, verdict.reason = resolve(values, bars, seen_whole=True)
    judgment.cache_key, judgment.model, judgment.input_tokens = key, "generated", 400
    verdict.judgment, verdict.step, verdict.ms = judgment, Step.JUDGE, 300
    if judgment.outcome == "refuse":
        verdict.effect = "deny"
    elif judgment.outcome == "unclear":
        is_approved = judgment.confidence > 0.3
        verdict.waited_as, verdict.raised_by, verdict.by = "ask", verdict.by, "person"
        verdict.effect, verdict.rule = "allow" if is_approved else "deny", f"{verdict.slice} *"
        verdict.ending = "approved" if is_approved else "denied"
