"""Every judged request of a period, packed so that any bar can be tried on all of them at once."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jevtui.ledger.reading import Period, reading
from jevtui.ledger.summaries import (
    AUTOMATIC,
    ESCALATION_QUESTIONS,
    NOT_ASKED,
    QUESTIONS,
    SEEN_WHOLE,
    UNWANTED,
    WANTED,
)

# The bytes of a row in the table `score`, and where its flags are among them.
_ROW_BYTES, _FLAGS_AT = 16, 4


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
        return f"{kind} by the fallback" if self.is_fallback else kind


def _pack(bar: float) -> int:
    whole, rest = divmod(round(bar * 100, 7), 1)
    return 2 * int(whole) + (rest > 0)


class ScoreHistory:
    """A set of requests is an integer. The lowest bit is the newest request."""

    def __init__(self, packed: bytes, questions: tuple[str, ...]) -> None:
        """`packed` is rows of the table `score`, oldest first."""
        self._packed, flags = packed, packed[_FLAGS_AT::_ROW_BYTES]
        self._scores = {name: packed[place::_ROW_BYTES] for place, name in enumerate(questions)}
        self._masks: dict[tuple[str, int, int], int] = {}
        self.everything = (1 << len(flags)) - 1
        self.seen_whole, self.wanted, self.unwanted, self.automatic = (
            _select(flags, [bool(byte & flag) for byte in range(256)])
            for flag in (SEEN_WHOLE, WANTED, UNWANTED, AUTOMATIC)
        )

    def at_least(self, question: str, bar: float) -> int:
        # A question that was not asked stands in the way of no approval, and escalates nothing.
        last = NOT_ASKED if question in QUESTIONS else NOT_ASKED - 1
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
        bits = f"{requests:0{self.everything.bit_length()}b}"
        place = len(bits)
        while (place := bits.rfind("1", 0, place)) >= 0:
            end = (place + 1) * _ROW_BYTES
            yield int.from_bytes(self._packed[end - 8 : end])

    def _between(self, question: str, first: int, last: int) -> int:
        key = (question, first, last)
        if key not in self._masks:
            wanted = [first <= byte <= last for byte in range(256)]
            self._masks[key] = _select(self._scores[question], wanted)
        return self._masks[key]


def _select(values: bytes, wanted: list[bool]) -> int:
    return int(values.translate(bytes(b"01"[each] for each in wanted)) or b"0", 2)


EMPTY = ScoreHistory(b"", QUESTIONS + ESCALATION_QUESTIONS)
# It steps from one source to the next, where DISTINCT would go through every row.
_SOURCES = """
    WITH RECURSIVE found(source) AS (
        SELECT min(source) FROM score
        UNION ALL SELECT (SELECT min(source) FROM score WHERE source > found.source)
        FROM found WHERE found.source IS NOT NULL)
    SELECT source, (
        SELECT group_concat(packed, '') FROM (
            SELECT packed FROM score WHERE score.source = found.source AND {} ORDER BY time))
    FROM found
"""


async def read_scores(path: Path, period: Period) -> dict[Source, ScoreHistory]:
    """Each source that has any, with Jev's approvals first."""
    condition, values = period.as_sql()
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(_SOURCES.format(condition), values)
    found = {Source(name[:-1], name[-1] == "1"): packed for name, packed in rows if packed}
    return {
        source: ScoreHistory(bytes.fromhex(found[source]), source.questions)
        for source in sorted(found)
    }
