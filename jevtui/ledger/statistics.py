"""Counts what was decided in a period: by outcome, reason, slice, project and day."""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from jevtui.ledger.reading import Period, reading
from jevtui.ledger.summaries import BANDS, DAY_MS, KIND, MEASURES, SUMS, Kind
from jevtui.protocol.messages import Message, Step
from jevtui.protocol.words import STEP_WORDS, decider_word, state_word

# TypeSafe's list price. Output is free.
DOLLARS_PER_TOKEN = 0.042 / 1_000_000
SAMPLES_FOR_A_FLOOR = 50
FLOOR_MASS = 0.95


class Sums(NamedTuple):
    """As `summaries.MEASURES` has them."""

    verdicts: int
    ms: float
    wrong: int
    tokens: int
    saved_usd: float
    tokens_cut: float


class Tally(Message):
    """The counts for all requests, or for one slice of them."""

    requests: int = 0
    # By what jevtui first made of them.
    effects: Counter[str] = Field(default_factory=Counter)
    # By how they ended, in words. Each request counts once.
    outcomes: Counter[str] = Field(default_factory=Counter)
    # By anyone, at once or after a wait.
    denied: int = 0
    gated: int = 0
    # Against approving every command and edit by hand: those that jevtui let run unasked, and
    # whatever else the judge approved.
    prompts_saved: int = 0
    marked_wrong: int = 0
    answers: Counter[str] = Field(default_factory=Counter)
    reasons: Counter[str] = Field(default_factory=Counter)
    # By cause, and then by what `onFail` made of it.
    failures: dict[str, Counter[str]] = Field(default_factory=dict)
    # By the judge's outcome: how many had their deciding score in each twentieth of 0 to 1.
    confidence_bands: dict[str, list[int]] = Field(default_factory=dict)
    # The same for a chat model that stood in. None of the judge's figures include it.
    fallback_bands: dict[str, list[int]] = Field(default_factory=dict)
    fallback_verdicts: int = 0
    judge_calls: int = 0
    cache_hits: int = 0
    judge_ms: float = 0
    local_verdicts: int = 0
    local_ms: float = 0
    input_tokens: int = 0

    @property
    def dollars(self) -> float:
        return self.input_tokens * DOLLARS_PER_TOKEN

    def floor(self, outcome: str) -> float | None:
        """The bar that 95% of the judge's approvals, or refusals, would still have cleared."""
        bands = self.confidence_bands.get(outcome, [])
        if sum(bands) < SAMPLES_FOR_A_FLOOR:
            return None
        enough = FLOOR_MASS * sum(bands)
        return max(band for band in range(BANDS) if sum(bands[band:]) >= enough) / BANDS


class FeatureTally(Message):
    """What a feature other than approvals did."""

    outcomes: Counter[str] = Field(default_factory=Counter)
    stopped: int = 0
    # Routing's own estimate.
    saved_usd: float = 0
    tokens_cut: int = 0


class Statistics(Message):
    total: Tally
    # By program and subcommand, or by tool. Busiest first.
    slices: dict[str, Tally] = Field(default_factory=dict)
    projects: Counter[str]
    # By the number of the day in UTC.
    days: dict[int, int]
    features: dict[str, FeatureTally] = Field(default_factory=dict)


async def read_statistics(path: Path, period: Period) -> Statistics:
    overview, slices = await asyncio.gather(read_overview(path, period), read_slices(path, period))
    return overview.model_copy(update={"slices": slices})


async def read_overview(path: Path, period: Period) -> Statistics:
    """All but the slices. Whole days come from their sums, so a long period takes little longer."""
    in_project, values = period.project_as_sql()
    start = period.start
    first_day = start // DAY_MS
    whole_days = f"FROM daily_count WHERE day > {first_day} AND count > 0 AND {in_project}"
    sums = ", ".join(f"total({name})" for name in MEASURES)
    # Each query has a thread of its own.
    by_day, by_project, partial_day = await asyncio.gather(
        _rows(path, f"SELECT day, kind, {sums} {whole_days} GROUP BY 1, 2", values),
        _rows(
            path,
            f"""SELECT project, sum(count) {whole_days}
                AND kind LIKE '["approvals",%' GROUP BY 1""",
            values,
        ),
        _rows(
            path,
            f"""SELECT project, {KIND}, {SUMS} FROM verdict
                WHERE time >= ? AND time < ? AND {in_project} GROUP BY 1, 2""",
            [start, (first_day + 1) * DAY_MS, *values],
        ),
    )
    projects, days = Counter({project: round(n) for project, n in by_project}), Counter[int]()
    for project, kind, count, *_ in partial_day:
        if _kind(kind).feature == "approvals":
            projects[project] += round(count)
    by_kind: defaultdict[str, list[Sequence[float]]] = defaultdict(list)
    by_day += [[first_day, *row[1:]] for row in partial_day]
    for day, kind, *measures in by_day:
        by_kind[kind].append(measures)
        if _kind(kind).feature == "approvals":
            days[day] += round(measures[0])
    total, features = Tally(), defaultdict[str, FeatureTally](FeatureTally)
    for stored, rows in by_kind.items():
        kind, summed = _kind(stored), _sums(*map(sum, zip(*rows, strict=True)))
        if kind.feature == "approvals":
            _add_requests(total, kind, summed)
        else:
            _add_feature(features[kind.feature], kind, summed)
    return Statistics(
        total=total, projects=projects, days=days, features=dict(sorted(features.items()))
    )


async def read_slice_effects(path: Path, period: Period) -> dict[str, Tally]:
    """The slices with only their `requests` and `effects`, several times sooner."""
    condition, values = period.as_sql()
    in_period = f"feature = 'approvals' AND {condition}"
    totals, stopped = await asyncio.gather(
        _rows(path, f"SELECT slice, count(*) FROM verdict WHERE {in_period} GROUP BY 1", values),
        _rows(
            path,
            f"""SELECT slice, coalesce(waited_as, effect), count(*)
                FROM verdict INDEXED BY verdict_notable
                WHERE (effect != 'allow' OR waited_as IS NOT NULL OR wrong) AND {in_period}
                GROUP BY 1, 2""",
            values,
        ),
    )
    slices = {name: Tally(requests=count, effects=Counter(allow=count)) for name, count in totals}
    # A verdict may have been added between the two queries.
    for name, effect, count in (row for row in stopped if row[0] in slices):
        slices[name].effects["allow"] -= count
        slices[name].effects[effect] += count
    for tally in slices.values():
        tally.effects = +tally.effects
    return _busiest_first(slices)


async def read_slices(path: Path, period: Period) -> dict[str, Tally]:
    """This goes through every verdict of the period: there are too many slices to sum each day."""
    condition, values = period.as_sql()
    summed = ("count", "ms", "wrong", "tokens")
    measures = ", ".join(f"{MEASURES[name]} AS {name}" for name in summed)

    async def read(half: str) -> list[Any]:
        # The LIMIT keeps the subquery apart, so that only its few columns are sorted.
        return await _rows(
            path,
            f"""SELECT slice, kind, {", ".join(f"total({name})" for name in summed)}, 0, 0
                FROM (SELECT slice, {KIND} AS kind, {measures} FROM verdict
                      WHERE feature = 'approvals' AND {condition} AND {half} LIMIT -1)
                GROUP BY 1, 2""",
            values,
        )

    judged, others = await asyncio.gather(read("judgment IS NOT NULL"), read("judgment IS NULL"))
    rows = judged + others

    def tallied() -> dict[str, Tally]:
        slices: defaultdict[str, Tally] = defaultdict(Tally)
        for name, kind, *measures in rows:
            _add_requests(slices[name], _kind(kind), _sums(*measures))
        return _busiest_first(slices)

    return await asyncio.to_thread(tallied)


def _busiest_first(slices: dict[str, Tally]) -> dict[str, Tally]:
    return dict(sorted(slices.items(), key=lambda item: (-item[1].requests, item[0])))


async def _rows(path: Path, query: str, values: Sequence[object]) -> list[Any]:
    async with reading(path) as ledger:
        return list(await ledger.execute_fetchall(query, values))


@lru_cache(maxsize=4096)
def _kind(stored: str) -> Kind:
    return Kind(*json.loads(stored))


def _sums(count: float, ms: float, wrong: float, tokens: float, *others: float) -> Sums:
    return Sums(round(count), ms, round(wrong), round(tokens), *others)


def _outcome(kind: Kind) -> str:
    state, who = state_word(kind.effect, kind.ending), decider_word(kind.by)
    if state in ("asked", "held"):
        return "waiting"
    if state == "ran" and (kind.ending or kind.by == "person"):
        return f"approved by {who}"
    if state == "ran":
        return f"ran {kind.outcome or 'unasked'}"
    return f"{state} by {who}" if state in ("denied", "granted") else state


def _add_requests(tally: Tally, kind: Kind, sums: Sums) -> None:
    count = sums.verdicts
    tally.requests += count
    tally.effects[kind.first_effect] += count
    tally.outcomes[_outcome(kind)] += count
    tally.marked_wrong += sums.wrong
    if state_word(kind.effect, kind.ending) == "denied":
        tally.denied += count
    if kind.first_by == "gate":
        tally.gated += count
    if kind.ending:
        is_answer = kind.ending in ("approved", "denied")
        tally.answers[f"{kind.ending} by {kind.by}" if is_answer else kind.ending] += count
    if _saves_a_prompt(kind):
        tally.prompts_saved += count
    if kind.step is not None and kind.step != Step.JUDGE:
        # A contained command is allowed at the same step, though it is not known to be safe.
        tally.reasons[kind.outcome or STEP_WORDS[Step(kind.step)]] += count
        tally.local_verdicts += count
        tally.local_ms += sums.ms
    if kind.judged:
        _add_judge_calls(tally, kind, sums)
        _add_judgments(tally, kind, count)


def _saves_a_prompt(kind: Kind) -> bool:
    # What escalation lets pass, the host would not have asked about.
    if kind.first_effect != "allow" or kind.first_by in ("host", "person") or kind.is_escalation:
        return False
    return bool(kind.judged or kind.is_command_or_edit)


def _add_feature(tally: FeatureTally, kind: Kind, sums: Sums) -> None:
    tally.outcomes[kind.outcome] += sums.verdicts
    tally.saved_usd += sums.saved_usd
    if kind.effect == "deny":
        tally.stopped += sums.verdicts
    if kind.outcome == "pruned":
        tally.tokens_cut += round(sums.tokens_cut)


def _add_judge_calls(tally: Tally, kind: Kind, sums: Sums) -> None:
    if kind.first_by == "fallback":
        tally.fallback_verdicts += sums.verdicts
    elif kind.first_by == "cache":
        tally.cache_hits += sums.verdicts
    else:
        tally.judge_calls += sums.verdicts
        tally.judge_ms += sums.ms
        tally.input_tokens += sums.tokens


def _add_judgments(tally: Tally, kind: Kind, count: int) -> None:
    outcome, is_fallback = kind.judged or "", kind.first_by == "fallback"
    if outcome == "fail":
        tally.failures.setdefault(kind.fault or "", Counter())[kind.first_effect] += count
        reason = "judge failed"
    elif kind.is_escalation:
        what = {"approve": "passed", "refuse": "refused"}.get(outcome, kind.missed)
        reason = f"escalation: {what}"
    else:
        bands = tally.fallback_bands if is_fallback else tally.confidence_bands
        bands.setdefault(outcome, [0] * BANDS)[kind.band or 0] += count
        if outcome == "unclear":
            reason = f"{'fallback ' if is_fallback else ''}unsure: {kind.missed or 'saw only part'}"
        else:
            reason = f"{'fallback' if is_fallback else 'judge'} {outcome}d"
            if kind.first_effect in ("ask", "hold"):
                reason += ", but asked"
    tally.reasons[reason] += count
