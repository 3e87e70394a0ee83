"""Counts what was decided in a period: by outcome, reason, slice, project and day."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from sqlite3 import Row

from pydantic import Field

from jevtui.ledger.reading import DAY_MS, Period, reading
from jevtui.protocol.messages import Message, Step

# TypeSafe's list price. Output is free.
DOLLARS_PER_TOKEN = 0.042 / 1_000_000
BANDS = 20
SAMPLES_FOR_A_FLOOR = 50
FLOOR_MASS = 0.95

_COUNTS = """
    SELECT slice, action IN ('shell', 'edit') AS is_reviewed, step, ending, "by",
           coalesce(waited_as, effect) AS first_effect, coalesce(raised_by, "by") AS first_by,
           count(*) AS count, sum(ms) AS ms, sum(wrong) AS wrong
    FROM verdict WHERE {} GROUP BY 1, 2, 3, 4, 5, 6, 7
"""
_JUDGED = f"""
    SELECT slice, coalesce(waited_as, effect) AS first_effect,
           coalesce(raised_by, "by") AS first_by,
           json_extract(judgment, '$.outcome') AS outcome,
           json_extract(judgment, '$.isEscalation') AS is_escalation,
           json_extract(judgment, '$.missed') AS missed, json_extract(judgment, '$.fault') AS fault,
           min(CAST(round(json_extract(judgment, '$.confidence') * {BANDS}, 7) AS INTEGER),
               {BANDS - 1}) AS band,
           count(*) AS count, sum(ms) AS ms, sum(json_extract(judgment, '$.inputTokens')) AS tokens
    FROM verdict INDEXED BY verdict_judged
    WHERE judgment IS NOT NULL AND {{}} GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
"""
_FEATURES = """
    SELECT feature, outcome, effect = 'deny' AS is_stopped, count(*) AS count,
           total(json_extract(facts, '$.savedUsd')) AS saved_usd,
           total(json_extract(facts, '$.tokensBefore') - json_extract(facts, '$.tokensAfter'))
               AS tokens_cut
    FROM verdict INDEXED BY verdict_feature WHERE {} GROUP BY 1, 2, 3
"""
_DAYS = f"SELECT time / {DAY_MS} AS day, project, count(*) FROM verdict WHERE {{}} GROUP BY 1, 2"


class Tally(Message):
    """The counts for all requests, or for one slice of them."""

    requests: int = 0
    # By what jevtui first made of them.
    effects: Counter[str] = Field(default_factory=Counter)
    gated: int = 0
    # Commands and edits that jevtui let run, and whatever the judge did: each would have prompted.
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
    slices: dict[str, Tally]
    projects: Counter[str]
    # By the number of the day in UTC.
    days: dict[int, int]
    features: dict[str, FeatureTally] = Field(default_factory=dict)


async def read_statistics(path: Path, period: Period) -> Statistics:
    total, projects, days = Tally(), Counter[str](), Counter[int]()
    slices: defaultdict[str, Tally] = defaultdict(Tally)
    features: defaultdict[str, FeatureTally] = defaultdict(FeatureTally)

    async def each_row(query: str, add: Callable[[Row], object], *, approvals: bool = True) -> None:
        condition, values = period.as_sql(approvals=approvals)
        async with reading(path) as ledger, ledger.execute(query.format(condition), values) as rows:
            async for row in rows:
                add(row)

    def add_counts(row: Row) -> None:
        for tally in (total, slices[row["slice"]]):
            _add_counts(tally, row)

    def add_day(row: Row) -> None:
        day, project, count = row
        days[day] += count
        projects[project] += count

    def add_judged(row: Row) -> None:
        for tally in (total, slices[row["slice"]]):
            _add_judged(tally, row)

    # Each query has a thread of its own.
    await asyncio.gather(
        each_row(_COUNTS, add_counts),
        each_row(_JUDGED, add_judged),
        each_row(_DAYS, add_day),
        each_row(_FEATURES, lambda row: _add_feature(features[row[0]], row), approvals=False),
    )
    busiest = sorted(slices.items(), key=lambda item: (-item[1].requests, item[0]))
    return Statistics(
        total=total, slices=dict(busiest), projects=projects, days=days, features=dict(features)
    )


def _add_counts(tally: Tally, row: Row) -> None:
    count, effect, by = row["count"], row["first_effect"], row["first_by"]
    tally.requests += count
    tally.effects[effect] += count
    tally.marked_wrong += row["wrong"]
    tally.gated += count * (by == "gate")
    if effect == "allow" and by not in ("host", "person") and row["step"] != Step.JUDGE:
        tally.prompts_saved += count * row["is_reviewed"]
    if row["ending"]:
        is_answer = row["ending"] in ("approved", "denied")
        tally.answers[f"{row['ending']} by {row['by']}" if is_answer else row["ending"]] += count
    if row["step"] != Step.JUDGE:
        tally.reasons[Step(row["step"]).label] += count
        tally.local_verdicts += count
        tally.local_ms += row["ms"]


def _add_feature(tally: FeatureTally, row: Row) -> None:
    tally.outcomes[row["outcome"]] += row["count"]
    tally.stopped += row["count"] * row["is_stopped"]
    tally.saved_usd += row["saved_usd"]
    tally.tokens_cut += round(row["tokens_cut"]) * (row["outcome"] == "pruned")


def _add_judged(tally: Tally, row: Row) -> None:
    count, outcome, effect = row["count"], row["outcome"], row["first_effect"]
    is_fallback = row["first_by"] == "fallback"
    who = "fallback" if is_fallback else "judge"
    if is_fallback:
        tally.fallback_verdicts += count
    elif row["first_by"] == "cache":
        tally.cache_hits += count
    else:
        tally.judge_calls += count
        tally.judge_ms += row["ms"]
        tally.input_tokens += row["tokens"]
    # What escalation lets pass, the host would not have asked about.
    tally.prompts_saved += count * (effect == "allow" and not row["is_escalation"])
    if outcome == "fail":
        tally.failures.setdefault(row["fault"], Counter())[effect] += count
        tally.reasons["judge failed"] += count
        return
    if row["is_escalation"]:
        what = {"approve": "passed", "refuse": "refused"}.get(outcome, row["missed"])
        tally.reasons[f"escalation: {what}"] += count
        return
    bands = tally.fallback_bands if is_fallback else tally.confidence_bands
    bands.setdefault(outcome, [0] * BANDS)[row["band"]] += count
    if outcome == "unclear":
        tally.reasons[f"{'fallback ' * is_fallback}unsure: {row['missed'] or 'saw only part'}"] += (
            count
        )
    else:
        is_held_back = effect in ("ask", "hold")
        tally.reasons[f"{who} {outcome}d{', but asked' * is_held_back}"] += count
