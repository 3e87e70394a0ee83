"""The tables that make long periods quick say what the verdicts themselves do."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jevtui.ledger import report, schema, summaries
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import read_scores
from jevtui.ledger.statistics import read_overview, read_slice_effects, read_slices, read_statistics
from jevtui.ledger.store import Ledger
from tests.support.examples import scaled
from tests.support.ledger import escalated, features_rows, judged, save, scoring, verdict
from tests.support.user import REPOSITORY

CALM = {"risk": 0.1, "destructive": 0.1, "secret": 0.1, "privileged": 0}
VERSIONS = [
    verdict("ls"),
    verdict("rm x", "/other", effect="hold", by="gate"),
    judged("make", scoring(0.5)),
    judged("make", scoring(0.5), answer="denied"),
    judged("make", scoring(0.9), by="fallback"),
    escalated("make", CALM),
    verdict("odd", feature="routing", facts={"savedUsd": float("nan"), "tokensAfter": "many"}),
    *features_rows("/project"),
]
SAVE = st.tuples(st.just("save"), st.integers(0, 4), st.sampled_from(VERSIONS))
OTHER = st.tuples(st.sampled_from(["mark", "prune"]), st.integers(0, 4), st.none())


def contents(ledger, schema_name):
    counts = f"""SELECT day, kind, project, count, round(ms, 6), wrong, tokens, saved_usd,
                     tokens_cut
                 FROM {schema_name}.daily_count WHERE count != 0"""
    scores = f"SELECT * FROM {schema_name}.score"
    return [sorted(ledger.execute(query)) for query in (counts, scores)]


@settings(max_examples=scaled(40))
@given(st.lists(SAVE | OTHER, max_size=25))
def test_the_triggers_follow_every_save_mark_and_deletion(steps):
    with closing(sqlite3.connect(":memory:")) as ledger:
        ledger.executescript(";".join(schema.MIGRATIONS))
        for step, number, version in steps:
            time = number * summaries.DAY_MS // 2
            if step == "save":
                saved = version.model_copy(update={"id": str(number), "time": time})
                ledger.execute(schema.SAVE_VERDICT, schema.to_row(saved))
            elif step == "mark":
                ledger.execute("UPDATE verdict SET wrong = NOT wrong WHERE time = ?", (time,))
            else:
                ledger.execute("DELETE FROM verdict WHERE time < ?", (time,))
        ledger.executescript(summaries.STAND_INS)

        assert contents(ledger, "main") == contents(ledger, "temp")


async def test_a_ledger_of_format_1_gives_the_same_figures_before_and_after_its_migration(tmp_path):
    shutil.copy(REPOSITORY / "tests/fixtures/format_1/ledger.db", path := tmp_path / "ledger.db")

    async def figures():
        statistics = await read_statistics(path, Period())
        scores = await read_scores(path, Period())
        rows = {source: list(each.row_ids(each.everything)) for source, each in scores.items()}
        return report.sections(statistics), report.headlines(statistics.total), rows

    before = await figures()
    ledger = Ledger(path)
    await ledger.flush_or_raise()
    await ledger.close()

    assert all(before)
    assert await figures() == before
    with closing(sqlite3.connect(path)) as migrated:
        counts = "SELECT sum(count), (SELECT count(*) FROM verdict) FROM daily_count"
        summed, verdicts = migrated.execute(counts).fetchone()
    assert summed == verdicts > 0


@pytest.mark.parametrize("days", [1, 3, None])
async def test_a_period_starts_at_its_hour_and_not_with_its_day(tmp_path, days):
    ages = [hours * 3600 + 1800 for hours in range(100)]
    save(path := tmp_path / "ledger.db", [verdict("ls", age=age) for age in ages])

    statistics = await read_overview(path, Period(days=days))

    expected = 24 * days if days else 100
    assert statistics.total.requests == sum(statistics.days.values()) == expected
    assert statistics.projects == {"/project": expected}


async def test_each_request_has_one_outcome_and_a_grant_is_no_denial(tmp_path):
    waited = {"waited_as": "hold", "raised_by": "gate", "effect": "deny"}
    verdicts = [
        verdict("ls"),
        verdict("python x.py", outcome="contained"),
        verdict("a", by="person", ending="denied", **waited),
        verdict("b", by="person", ending="approved", **waited),
        verdict("c", by="gate", ending="timeout", **waited),
    ]
    save(path := tmp_path / "ledger.db", verdicts)

    total = (await read_overview(path, Period())).total

    outcomes = ["ran unasked", "ran contained", "denied by you", "granted by you", "timed out"]
    assert (total.outcomes, total.denied) == (dict.fromkeys(outcomes, 1), 1)


@pytest.mark.parametrize("period", [Period(), Period("/other"), Period(days=1)])
async def test_the_quick_counts_by_command_are_those_of_the_full_ones(tmp_path, period):
    old, wrong = verdict("ls", age=3 * 86_400), verdict("pwd", wrong=True)
    save(path := tmp_path / "ledger.db", [*VERSIONS, old, wrong])

    quick, full = [
        [(name, each.requests, each.effects) for name, each in (await read(path, period)).items()]
        for read in (read_slice_effects, read_slices)
    ]

    assert quick == full != []
