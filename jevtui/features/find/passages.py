"""Cuts a file into scrubbed passages, and orders them by the words of a question."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jevtui.features.find.ranking import bm25
from jevtui.features.find.reading import read_text
from jevtui.features.find.terms import Terms
from jevtui.secrets.values import scrub_data
from jevtui.text import elide

MAX_LINES, MAX_CHARACTERS = 40, 1800
EXCERPT_LINES, EXCERPT_WIDTH = 6, 200


class Passage(NamedTuple):
    first: int
    last: int
    # Each line starts with its number.
    text: str
    excerpt: str
    score: float


def passages_of(path: str, terms: Terms, weights: Sequence[float], most: int) -> list[Passage]:
    """The best ones first."""
    content = (read_text(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
    # Numbered before scrubbing, so that a private key keeps its lines and the numbers stay true.
    numbered = (f"{n}: {line}" for n, line in enumerate(content.rstrip().split("\n"), start=1))
    lines = [elide(line, MAX_CHARACTERS) for line in scrub_data("\n".join(numbered)).split("\n")]

    def score(text: str) -> float:
        return bm25(terms.counted_in(text.encode()), weights)

    windows = [(start, stop, "\n".join(lines[start:stop])) for start, stop in _windows(lines)]
    scored = sorted(((score(w[2]), w) for w in windows), key=lambda each: -each[0])
    passages = []
    for points, (start, stop, text) in scored[:most]:
        best = max(range(start, stop), key=lambda number: score(lines[number]))
        top = max(start, min(best - 1, stop - EXCERPT_LINES))
        shown = lines[top : min(stop, top + EXCERPT_LINES)]
        excerpt = "\n".join(elide(line, EXCERPT_WIDTH) for line in shown)
        passages.append(Passage(start + 1, stop, text, excerpt, points))
    return passages


def _windows(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Runs of lines, which end at a blank one where that wastes less than half of the room."""
    start = size = blank = 0
    for number, line in enumerate(lines):
        if number - start == MAX_LINES or size + len(line) > MAX_CHARACTERS:
            stop = blank if blank > (start + number) // 2 else number
            yield start, stop
            start, size = stop, sum(map(len, lines[stop:number]))
        size += len(line)
        if not line.partition(":")[2].strip():
            blank = number + 1
    yield start, len(lines)
