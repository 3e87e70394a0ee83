"""Every judged request of a period, packed so that any bar can be tried on all of them at once."""

from array import array
from collections.abc import Iterator
from pathlib import Path

from jevtui.ledger.reading import Period, reading

QUESTIONS = ("reversible", "serves_task", "harmful")
_NOT_ASKED = 255
_SEEN_WHOLE, _WANTED, _UNWANTED, _AUTOMATIC = 1, 2, 4, 8
_BATCH_ROWS = 2000


def _packed(question: str) -> str:
    # Even bytes are whole hundredths and odd ones lie between, so ≥ and ≤ are both exact.
    hundredths = f"round(json_extract(judgment, '$.scores.{question}.value') * 100, 7)"
    whole = f"CAST({hundredths} AS INTEGER)"
    return f"coalesce(2 * {whole} + ({hundredths} > {whole}), {_NOT_ASKED})"


def _pack(bar: float) -> int:
    whole, rest = divmod(round(bar * 100, 7), 1)
    return 2 * int(whole) + (rest > 0)


_QUERY = f"""
    SELECT rowid, {", ".join(map(_packed, QUESTIONS))},
        {_SEEN_WHOLE} * json_extract(judgment, '$.seenWhole') + CASE
            WHEN "by" = 'person' THEN iif(ending = 'denied', {_UNWANTED}, {_WANTED})
            WHEN waited_as IS NOT NULL OR effect IN ('ask', 'hold') THEN 0
            WHEN wrong THEN {_AUTOMATIC} + iif(effect = 'allow', {_UNWANTED}, {_WANTED})
            ELSE {_AUTOMATIC} END
    FROM verdict INDEXED BY verdict_judged
    WHERE judgment IS NOT NULL AND (coalesce(raised_by, "by") = 'fallback') = ? AND {{}}
      AND json_extract(judgment, '$.outcome') != 'fail'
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
        return self._between(question, _pack(bar), _NOT_ASKED)

    def at_most(self, question: str, bar: float) -> int:
        return self._between(question, 0, _pack(bar))

    def band(self, question: str, index: int, bands: int) -> int:
        """Those whose score lies in one of `bands` equal parts of 0 to 1."""
        last = 200 if index == bands - 1 else (index + 1) * 200 // bands - 1
        return self._between(question, index * 200 // bands, last)

    def histogram(self, question: str, bands: int, among: int = -1) -> list[int]:
        return [(self.band(question, band, bands) & among).bit_count() for band in range(bands)]

    def histograms(self, bands: int) -> dict[str, list[int]]:
        return {question: self.histogram(question, bands) for question in QUESTIONS}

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


async def read_scores(path: Path, period: Period, *, fallback: bool = False) -> ScoreHistory:
    """Jev's scores, or those of the chat model that stands in for it. Their scales differ."""
    rows = array("q")
    columns = [bytearray() for _ in range(len(QUESTIONS) + 1)]
    condition, values = period.as_sql()
    query = _QUERY.format(condition)
    async with reading(path) as ledger, ledger.execute(query, [fallback, *values]) as cursor:
        while batch := await cursor.fetchmany(_BATCH_ROWS):
            row_ids, *packed = zip(*batch, strict=True)
            rows.extend(row_ids)
            for column, more in zip(columns, packed, strict=True):
                column.extend(more)
    *scores, flags = map(bytes, columns)
    return ScoreHistory(rows, dict(zip(QUESTIONS, scores, strict=True)), flags)
