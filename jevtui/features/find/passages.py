"""Cuts files into scrubbed passages, and scores them against each other by a question's words."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jevtui.features.find.file_kinds import Preference
from jevtui.features.find.ranking import bm25, rarity
from jevtui.features.find.reading import read_text
from jevtui.features.find.terms import Terms
from jevtui.secrets.values import scrub_data
from jevtui.text import elide

MAX_LINES, MAX_CHARACTERS = 40, 1800
EXCERPT_LINES, EXCERPT_WIDTH = 6, 200
# A definition or a heading starts a new passage once the current one has this many lines.
_SHORTEST = 12
_TITLE_WEIGHT, _PATH_WEIGHT = 0.5, 0.75
_USUAL_CHARACTERS = 1000
# A numbered line that opens a definition, a test or a section, in most languages.
_TITLE = re.compile(
    r"\d+: (?:\s*(?:(?:export|default|pub\S*|async|static|abstract|final) )*"
    r"(?:def|class|function|func|fn|fun|struct|enum|trait|impl|interface|module|public|private)\b"
    r"|\s*(?:test|it|describe)\(|(?:export )?const \w+ = (?:async )?\(|#{2,6} \w)"
)
_UNDERLINE = re.compile(r"\d+: ([=~^-])\1{3,}$")


class Passage(NamedTuple):
    first: int
    last: int
    # Each line starts with its number.
    text: str
    excerpt: str
    score: float


class _Window(NamedTuple):
    start: int
    lines: list[str]
    counts: dict[int, int]
    # The terms in the definitions and headings that it holds or continues.
    in_titles: set[int]


def passages_of(question: str, workspace: str, paths: list[str], most: int) -> list[list[Passage]]:
    """Each file's best ones, best first. Scores can be compared between files."""
    terms, preference = Terms(question), Preference(question)
    files = [[*_windows(_numbered_lines(os.path.join(workspace, path)), terms)] for path in paths]
    having = Counter(term for windows in files for window in windows for term in window.counts)
    total = sum(map(len, files))
    weights = [rarity(having[term], total) for term in range(len(terms.stems))]

    def best_in(path: str, windows: list[_Window]) -> list[Passage]:
        for_path = _PATH_WEIGHT * sum(weights[t] for t in terms.found_in(os.fsencode(path)))
        factor = preference.of(path)

        def score(window: _Window) -> float:
            length = sum(map(len, window.lines)) / _USUAL_CHARACTERS
            for_titles = _TITLE_WEIGHT * sum(weights[term] for term in window.in_titles)
            return factor * (bm25(window.counts, weights, length) + for_titles + for_path)

        best = sorted(windows, key=score, reverse=True)[:most]
        return [_passage(window, score(window), terms, weights) for window in best]

    return [best_in(path, windows) for path, windows in zip(paths, files, strict=True)]


def _numbered_lines(path: str) -> list[str]:
    content = (read_text(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
    # Numbered before scrubbing, so that a private key keeps its lines and the numbers stay true.
    numbered = (f"{n}: {line}" for n, line in enumerate(content.rstrip().split("\n"), start=1))
    return [elide(line, MAX_CHARACTERS) for line in scrub_data("\n".join(numbered)).split("\n")]


def _windows(lines: list[str], terms: Terms) -> Iterator[_Window]:
    titles = {number for number, line in enumerate(lines) if _TITLE.match(line)}
    titles |= {number for number, line in enumerate(lines[1:]) if _UNDERLINE.match(line)}
    continued: list[str] = []
    for start, stop in _spans(lines, titles):
        own = [lines[number] for number in range(start, stop) if number in titles]
        named = own if start in titles else continued + own
        continued = named[-1:]
        counts = terms.counted_in("\n".join(lines[start:stop]).encode())
        yield _Window(start, lines[start:stop], counts, terms.named_in(" ".join(named)))


def _spans(lines: list[str], titles: set[int]) -> Iterator[tuple[int, int]]:
    """Runs of lines. They end before a title, or at a blank line in their second half."""
    start = size = blank = 0
    for number, line in enumerate(lines):
        if number in titles and number - start >= _SHORTEST:
            yield start, number
            start, size = number, 0
        elif number - start == MAX_LINES or size + len(line) > MAX_CHARACTERS:
            stop = blank if blank > (start + number) // 2 else number
            yield start, stop
            start, size = stop, sum(map(len, lines[stop:number]))
        size += len(line)
        if not line.partition(":")[2].strip():
            blank = number + 1
    yield start, len(lines)


def _passage(window: _Window, score: float, terms: Terms, weights: Sequence[float]) -> Passage:
    lines = window.lines
    best = max(range(len(lines)), key=lambda n: bm25(terms.counted_in(lines[n].encode()), weights))
    top = max(0, min(best - 1, len(lines) - EXCERPT_LINES))
    excerpt = "\n".join(elide(line, EXCERPT_WIDTH) for line in lines[top : top + EXCERPT_LINES])
    return Passage(window.start + 1, window.start + len(lines), "\n".join(lines), excerpt, score)
