"""Every judged request of a period, packed so that any bar can be tried on all of them at once."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from jevtui.ledger.reading import Period, reading

QUESTIONS = ("reversible", "serves_task", "harmful")
ESCALATION_QUESTIONS = ("risk", "destructive", "secret", "privileged")
_NOT_ASKED = 255
_SEEN_WHOLE, _WANTED, _UNWANTED, _AUTOMATIC = 1, 2, 4, 8
_BATCH_ROWS = 2000


class Source(NamedTuple):
    """Scores that can be looked at together: on the same questions, and by the same judge."""

    # The action, for a request that the host allows and that escalation judged.
    escalated: str = ""
    # A chat model's scale is not Jev's.
    is_fallback: bool = False

    @property
    def questions(self) -> tuple[str, ...]:
        return ESCALATION_QUESTIONS if self.escalated else QUESTIONS

    @property
    def label(self) -> str:
        kind = f"{self.escalated} escalation" if self.escalated else "approvals"
        return kind + " by the fallback" * self.is_fallback


def _packed(question: str | None) -> str:
    # Even bytes are whole hundredths and odd ones lie between, so ≥ and ≤ are both exact.
    hundredths = f"round(json_extract(judgment, '$.scores.{question}.value') * 100, 7)"
    whole = f"CAST({hundredths} AS INTEGER)"
    return f"coalesce(2 * {whole} + ({hundredths} > {whole}), {_NOT_ASKED})" if question else "0"


def _pack(bar: float) -> int:
    whole, rest = divmod(round(bar * 100, 7), 1)
    return 2 * int(whole) + (rest > 0)


_IS_ESCALATION = "json_extract(judgment, '$.isEscalation')"
_SCORES = (
    f"iif({_IS_ESCALATION}, {_packed(escalating)}, {_packed(question)})"
    for question, escalating in zip_longest(QUESTIONS, ESCALATION_QUESTIONS)
)
_QUERY = f"""
    SELECT iif({_IS_ESCALATION}, action, ''), coalesce(raised_by, "by") = 'fallback',
        rowid, {", ".join(_SCORES)},
        {_SEEN_WHOLE} * json_extract(judgment, '$.seenWhole') + CASE
            WHEN "by" = 'person' THEN iif(ending = 'denied', {_UNWANTED}, {_WANTED})
            WHEN waited_as IS NOT NULL OR effect IN ('ask', 'hold') THEN 0
            WHEN wrong THEN {_AUTOMATIC} + iif(effect = 'allow', {_UNWANTED}, {_WANTED})
            ELSE {_AUTOMATIC} END
    FROM verdict INDEXED BY verdict_judged
    WHERE judgment IS NOT NULL AND {{}} AND json_extract(judgment, '$.outcome') != 'fail'
    ORDER BY time
"""


class ScoreHistory:
    """A set of requests is an integer. The lowest bit is the newest request."""

    def __init__(self, rows: "array[int]", scores: dict[str, bytes], flags: bytes) -> None:
        self._rows, self._scores = rows, scores
        self._masks: dict[tuple[str, int, int], int] = {}
        self.everything = (1 << len(rows)) - 1
        self.seen_whole, self.wanted, self.unwanted, self.automatic = (
            _select(flags, [bool(byte & flag) for byte in range(256)])
            for flag in (_SEEN_WHOLE, _WANTED, _UNWANTED, _AUTOMATIC)
        )

    def at_least(self, question: str, bar: float) -> int:
        # A question that was not asked stands in the way of no approval, and escalates nothing.
        last = _NOT_ASKED if question in QUESTIONS else _NOT_ASKED - 1
        return self._between(question, _pack(bar), last)

    def at_most(self, question: str, bar: float) -> int:
        return self._between(question, 0, _pack(bar))

    def band(self, question: str, index: int, bands: int) -> int:
        """Those whose score lies in one of `bands` equal parts of 0 to 1."""
        last = 200 if index == bands - 1 else (index + 1) * 200 // bands - 1
        return self._between(question, index * 200 // bands, last)

    def histogram(self, question: str, bands: int, among: int = -1) -> list[int]:
        return [(self.band(question, band, bands) & among).bit_count() for band in range(bands)]

    def histograms(self, bands: int) -> dict[str, list[int]]:
        found = {name: self.histogram(name, bands) for name in self._scores if name != "privileged"}
        return {name: counts for name, counts in found.items() if any(counts)}

    def row_ids(self, requests: int) -> Iterator[int]:
        """The ledger's rows for a set of requests, newest first."""
        while requests:
            lowest = requests & -requests
            yield self._rows[-lowest.bit_length()]
            requests ^= lowest

    def _between(self, question: str, first: int, last: int) -> int:
        key = (question, first, last)
        if key not in self._masks:
            wanted = [first <= byte <= last for byte in range(256)]
            self._masks[key] = _select(self._scores[question], wanted)
        return self._masks[key]


def _select(values: bytes, wanted: list[bool]) -> int:
    return int(values.translate(bytes(b"01"[each] for each in wanted)) or b"0", 2)


EMPTY = ScoreHistory(array("q"), dict.fromkeys(QUESTIONS + ESCALATION_QUESTIONS, b""), b"")


async def read_scores(path: Path, period: Period) -> dict[Source, ScoreHistory]:
    """Each source that has any, with Jev's approvals first."""
    row_ids: defaultdict[Any, array[int]] = defaultdict(lambda: array("q"))
    packed: defaultdict[Any, bytearray] = defaultdict(bytearray)
    condition, values = period.as_sql()
    async with reading(path) as ledger:
        ledger.row_factory = None
        async with ledger.execute(_QUERY.format(condition), values) as cursor:
            while batch := await cursor.fetchmany(_BATCH_ROWS):
                for row in batch:
                    source = row[:2]
                    row_ids[source].append(row[2])
                    packed[source].extend(row[3:])
    histories, stride = {}, len(ESCALATION_QUESTIONS) + 1
    for key in sorted(row_ids):
        source = Source(key[0], bool(key[1]))
        *scores, flags = (bytes(packed[key][place::stride]) for place in range(stride))
        histories[source] = ScoreHistory(
            row_ids[key], dict(zip(source.questions, scores, strict=False)), flags
        )
    return histories
