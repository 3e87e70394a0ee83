"""Ranks a project's files by the words that they share with a question (BM25).

Every file is read once for which terms it has. Only the best are read again, to count them.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from jevtui.errors import JevtuiError
from jevtui.features.find.file_kinds import Preference
from jevtui.features.find.listing import list_files
from jevtui.features.find.reading import read_text
from jevtui.features.find.terms import Terms
from jevtui.secrets.names import is_secret_path

MAX_FILES = 1_000_000
SHORTLIST = 100
_RECOUNTED = 300
_BATCH = 1000
_MAX_PROCESSES = 8
_SATURATION, _LENGTH_SHARE, _PATH_WEIGHT = 1.2, 0.6, 1.5


# A path, its size, and the terms in its content and in itself. A plain tuple pickles fastest.
_File = tuple[str, int, list[int], list[int]]


class Ranking(NamedTuple):
    searched: int
    # Paths from the workspace with their scores, best first. A score of 0 shares no word.
    shortlist: list[tuple[str, float]]


def rank(question: str, workspace: str, folder: str) -> Ranking:
    listed = list_files(workspace, folder)
    if len(listed) > MAX_FILES:
        raise JevtuiError(f"There are over {MAX_FILES:,} files. Search one folder at a time.")
    terms, prefix = Terms(question), f"{workspace.rstrip('/')}/"
    preference = Preference(question)
    files = [*_scan_all(question, prefix, listed)]
    having = Counter(chain.from_iterable(in_content for _, _, in_content, _ in files))
    weights = [rarity(having[term], len(files)) for term in range(len(terms.stems))]
    usual_size = sum(size for _, size, _, _ in files) / max(1, len(files))

    def roughly(file: _File) -> float:
        path, size, in_content, in_path = file
        if not (in_content or in_path):
            return -path.count("/")
        # Size only breaks ties here, since a long file may well have a term many times.
        return sum(map(weights.__getitem__, in_content + in_path)) * (1 - size * 1e-12)

    def exactly(file: _File) -> float:
        path, size, _, in_path = file
        counts = terms.counted_in(read_text(prefix + path) or b"")
        score = bm25(counts, weights, size / usual_size)
        score += _PATH_WEIGHT * sum(weights[term] for term in in_path)
        return score * preference.of(path)

    files.sort(key=roughly, reverse=True)
    best = islice((file for file in files if not is_secret_path(prefix + file[0])), _RECOUNTED)
    scored = sorted(((file[0], exactly(file)) for file in best), key=lambda each: -each[1])
    return Ranking(len(files), scored[:SHORTLIST])


def rarity(having: int, total: int) -> float:
    """A term's weight, from how many of the files or passages have it."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def bm25(counts: Mapping[int, int], weights: Sequence[float], length: float = 1) -> float:
    """`length` is a share of the usual length."""
    damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * length)
    return sum(
        weights[t] * n * (_SATURATION + 1) / (n + damping) for t, n in sorted(counts.items())
    )


def _scan_all(question: str, prefix: str, paths: list[str]) -> Iterator[_File]:
    batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
    scan = partial(_scan, question, prefix)
    if len(batches) < 4:
        return chain.from_iterable(map(scan, batches))
    import multiprocessing

    # Forking is safe, as this process has no other thread yet.
    with multiprocessing.get_context("fork").Pool(min(_MAX_PROCESSES, os.cpu_count() or 1)) as pool:
        return chain.from_iterable(pool.map(scan, batches, chunksize=1))


def _scan(question: str, prefix: str, paths: list[str]) -> list[_File]:
    found_in, start = Terms(question).found_in, len(prefix)
    return [
        (path[start:], len(content), found_in(content), found_in(os.fsencode(path[start:])))
        for path in paths
        if (content := read_text(path))
    ]
