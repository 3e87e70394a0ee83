"""The replay, the suggestions and the statistics, over a real ledger."""

import asyncio
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from jevtui.features.approvals import tuning
from jevtui.features.approvals.bars import ESCALATING, effects_by_outcome, resolve
from jevtui.features.approvals.tunable_bars import ApprovalBars, EscalationBars
from jevtui.ledger.reading import Period
from jevtui.ledger.scores import EMPTY, Source, read_scores
from jevtui.ledger.statistics import read_statistics
from jevtui.ledger.suggested_rules import read_suggested_rules
from jevtui.settings.escalation import Escalation
from jevtui.settings.models import Approvals, Bars
from tests.support.examples import scaled
from tests.support.ledger import escalated, features_rows, judged, save, scoring, verdict

DEFAULT = ApprovalBars(Approvals())


def steps(most, per_unit):
    return st.integers(0, round(most * per_unit)).map(lambda n: n / per_unit)


def bars_in(per_unit):
    bar = steps(0.99, per_unit)
    overrides = {"reversible": bar, "serves_task": bar, "harmful": steps(0.5, per_unit)}
    given = st.fixed_dictionaries({"approve": bar, "refuse": bar}, optional=overrides)
    return given.map(Bars.model_validate)


def scores_near(bars, per_unit):
    """Often right on a bar, where rounding would show."""
    values = ApprovalBars(Approvals(minConfidence=bars)).values.values()
    edges = [round(value * per_unit) / per_unit for value in values]
    score = steps(1, per_unit) | st.sampled_from(edges)
    return st.fixed_dictionaries(
        {"reversible": score, "harmful": score}, optional={"serves_task": score}
    )


def history_of(verdicts, escalated=""):
    with tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder, "ledger.db"), verdicts)
        return asyncio.run(read_scores(path, Period())).get(Source(escalated), EMPTY)


@settings(max_examples=scaled(60))
@given(st.data(), st.sampled_from([(100, 100), (100, 10_000), (10_000, 100)]))
def test_the_replay_does_what_the_engine_would(data, grids):
    bars = data.draw(bars_in(grids[0]))
    request = st.tuples(scores_near(bars, grids[1]), st.booleans())
    requests = data.draw(st.lists(request, min_size=1, max_size=20))
    options = Approvals(
        minConfidence=bars,
        onApprove=data.draw(st.sampled_from(["allow", "ask"])),
        onRefuse=data.draw(st.sampled_from(["deny", "hold"])),
        onNoVerdict=data.draw(st.sampled_from(["ask", "deny", "allow"])),
    )
    history = history_of([judged("x", scores, seen_whole=whole) for scores, whole in requests])

    replay = tuning.replay(history, ApprovalBars(options))

    outcomes = [resolve(scores, bars, seen_whole=whole)[0].outcome for scores, whole in requests]
    effects = [effects_by_outcome(options)[outcome] for outcome in outcomes]
    for found, meant in zip(replay, [["allow"], ["ask", "hold"], ["deny"]], strict=True):
        rows = [row for row, effect in enumerate(effects, start=1) if effect in meant]
        assert sorted(history.row_ids(found)) == rows


@settings(max_examples=scaled(40))
@given(st.data(), st.sampled_from(list(ESCALATING)), st.sampled_from(["ask", "deny"]))
def test_the_replay_of_escalation_does_what_the_engine_would(data, action, escalate_to):
    score = steps(1, 20) | steps(1, 300)
    scores = dict.fromkeys(("risk", "destructive", "secret"), score)
    request = st.fixed_dictionaries(scores | {"privileged": st.sampled_from([0, 0, 1])})
    requests = data.draw(st.lists(request, min_size=1, max_size=20))
    history = history_of([escalated("x", each, action=action) for each in requests], action)
    tunable = EscalationBars(Escalation(escalateTo=escalate_to), action)
    for name in tunable.values:
        tunable = tunable.moved(name, data.draw(steps(1.05, 20)))

    replay = tuning.replay(history, tunable)

    outcomes = [resolve(each, tunable.limits, seen_whole=True)[0].outcome for each in requests]
    for found, meant in zip(replay, ["allow", "ask", "deny"], strict=True):
        rows = [row for row, each in enumerate(outcomes, start=1) if tunable.effects[each] == meant]
        assert sorted(history.row_ids(found)) == rows


async def test_escalation_stays_out_of_the_approval_figures(tmp_path):
    calm = {"risk": 0.1, "destructive": 0.1, "secret": 0.1, "privileged": 0}
    verdicts = [
        judged("a", scoring(0.9)),
        escalated("b", calm),
        escalated("c", calm | {"secret": 0.9}, action="read"),
    ]
    save(path := tmp_path / "ledger.db", verdicts)

    total = (await read_statistics(path, Period())).total
    histories = await read_scores(path, Period())

    assert (total.judge_calls, total.prompts_saved) == (3, 1)
    assert {name: sum(bands) for name, bands in total.confidence_bands.items()} == {"approve": 1}
    assert total.reasons == {"judge approved": 1, "escalation: passed": 1, "escalation: secret": 1}
    assert list(histories) == [Source(), Source("read"), Source("shell")]
    assert histories[Source()].everything.bit_count() == 1
    assert histories[Source("read")].histograms(2) == {"secret": [0, 1]}


@settings(max_examples=scaled(15))
@given(st.lists(st.tuples(steps(0.69, 100), st.integers(1, 25), st.booleans()), max_size=5))
def test_no_suggestion_lets_a_denied_request_run(answers):
    history = history_of(
        [
            judged("x", scoring(score), answer="approved" if is_approved else "denied")
            for score, times, is_approved in answers
            for _ in range(times)
        ]
    )
    for name, suggestion in tuning.suggest_all(history, DEFAULT).items():
        if suggestion:
            runs = tuning.replay(history, DEFAULT.moved(name, suggestion.value)).runs
            assert not runs & history.unwanted
            assert suggestion.answers == runs.bit_count() >= tuning.ANSWERS_FOR_A_SUGGESTION


def test_a_bar_is_suggested_only_from_enough_answers_and_clear_of_a_denial():
    def suggested(approvals, *others):
        verdicts = [judged("x", scoring(0.6), answer="approved") for _ in range(approvals)]
        return tuning.suggest(history_of([*verdicts, *others]), DEFAULT, "reversible")

    assert suggested(19) is None
    assert suggested(20) == (0.6, 20, False)
    assert suggested(20, judged("y", scoring(0.57), answer="denied")) is None
    assert suggested(20, judged("y", scoring(0.8), wrong=True)) == (0.81, 1, True)


def test_a_bar_that_is_moved_back_is_not_written():
    there = DEFAULT.moved("reversible", 0.6)

    assert DEFAULT.changes_to(there.values) == {"reversible": 0.6}
    assert DEFAULT.changes_to(there.moved("reversible", 0.7).values) == {}
    assert DEFAULT.changes_to(DEFAULT.moved("approve", 0.5).values) == {"approve": 0.5}


async def test_no_rule_is_suggested_that_covers_a_denied_or_gated_request(tmp_path):
    def approved(command):
        return judged(command, scoring(0.5), answer="approved", rule=f"{command} *")

    rules = ["make docs", "npm install", "git push"] * 3 + ["make rare"] * 2
    objections = [
        judged("cd x && /bin/npm  install evil", scoring(0.5), "/other", answer="denied"),
        verdict("git -C . push -f", by="person", raised_by="gate", waited_as="hold", age=10**7),
    ]
    save(path := tmp_path / "ledger.db", [*map(approved, rules), *objections])

    assert await read_suggested_rules(path, Period(days=1)) == [
        ("/project", "shell", "make docs *", 3)
    ]


async def test_a_fallback_and_other_features_stay_out_of_the_judges_figures(tmp_path):
    verdicts = [
        judged("a", scoring(0.9)),
        judged("a", scoring(0.9), by="cache"),
        judged("b", scoring(0.75), by="fallback"),
        judged("c", scoring(0.2), by="fallback", answer="denied"),
        *features_rows("/project"),
    ]
    save(path := tmp_path / "ledger.db", verdicts)

    statistics = await read_statistics(path, Period())
    jev, fallback = (await read_scores(path, Period())).values()

    total = statistics.total
    assert (total.requests, total.judge_calls, total.cache_hits) == (4, 1, 1)
    assert (total.fallback_verdicts, total.input_tokens) == (2, 400)
    assert {name: sum(bands) for name, bands in total.confidence_bands.items()} == {"approve": 2}
    assert jev.histogram("reversible", 4) == [0, 0, 0, 2]
    assert fallback.histogram("reversible", 4) == [1, 0, 0, 1]
    assert statistics.features["routing"].saved_usd == 1.25
    assert statistics.features["compaction"].tokens_cut == 60_000


async def test_a_period_covers_its_days_and_the_folders_inside_its_project(tmp_path):
    places = ["/srv/a", "/srv/a/web", "/srv/a-2", "/srv/ab"]
    verdicts = [verdict("ls", place) for place in places] + [verdict("ls", "/srv/a", age=10**6)]
    save(path := tmp_path / "ledger.db", verdicts)

    statistics = await read_statistics(path, Period("/srv/a", 7))

    assert statistics.projects == {"/srv/a": 1, "/srv/a/web": 1}
