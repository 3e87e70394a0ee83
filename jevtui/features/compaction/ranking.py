"""Orders the lines and names of old results by the chance that they are needed, per character."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import exp, log
from operator import mul

from jevtui.features.compaction import weights
from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import Entry
from jevtui.features.compaction.signals import ResultSignals, Signals

# A line gets part of the credit for its names, which could be listed without it.
_NAME_SHARE = 0.15
# Names against lines. Like the share, it is tuned with `benchmarks.compaction`.
_NAME_FACTOR = 1.7
# A path is used whole and in parts. An error is read rather than quoted, so no fit can weigh it.
_PATH_FACTOR, _ERROR_CHANCE = 2.0, 0.02
_GAP_COST = 8
# Offers are sorted into steps of about 5%, which takes a tenth of the memory of a sorted list.
_STEPS_PER_E = 20


class Ranking:
    def __init__(self, history: Sequence[Entry]) -> None:
        self._signals = Signals(history)
        self._results: dict[int, ResultSignals] = {}
        self._names: list[bytes] = []
        # By step: each offer's place, first line and end, or its place, name's number and 0.
        self._steps: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))

    def likeliest_first(self, places: Iterable[int]) -> list[int]:
        """The order in which to `add` results, so that what several hold is kept in the best."""
        self._results = {place: self._signals.of_result(place) for place in places}
        scores = {p: _score(weights.RESULT_FOR_LINE, each) for p, each in self._results.items()}
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def add(self, place: int, excerpt: Excerpt, factor: float, favoured: int) -> None:
        """`factor` multiplies each chance. The first `favoured` characters are offered whole."""
        result, offsets = self._results[place], excerpt.offsets
        for_line = _score(weights.RESULT_FOR_LINE, result)
        for_name = _score(weights.RESULT_FOR_NAME, result)
        best = 0.0
        for number, line, names in self._signals.of_lines(excerpt, result):
            worth = 0.0
            for name, signals in names:
                chance = _NAME_FACTOR * _chance(for_name + _score(weights.NAME, signals))
                # A word of a sentence says nothing by itself, so it is kept only with its line.
                if signals.is_prose:
                    worth += chance
                    continue
                if signals.is_path:
                    chance *= _PATH_FACTOR
                is_whole_line = signals.is_path and signals.in_path
                worth += chance if is_whole_line else _NAME_SHARE * chance
                self._offer(factor * chance / (len(name) + 1), place, len(self._names), 0)
                best = max(best, chance / (len(name) + 1))
                self._names.append(name)
            if line:
                if not line.is_path:
                    worth += _chance(for_line + _score(weights.LINE, line))
                if line.is_error:
                    worth += _ERROR_CHANCE
                worth /= offsets[number + 1] - offsets[number] + _GAP_COST
                self._offer(factor * worth, place, number, number + 1)
                best = max(best, worth)
        if not (count := len(offsets) - 1):
            return
        if best and (end := min(bisect_left(offsets, favoured), count)):
            # Ranked with the best that the result would offer if the judge were indifferent.
            self._offer(best * max(1, factor), place, 0, end)
        # With room to spare, the short and the repeated lines are kept too.
        self._offer(1e-9 * factor * _chance(for_line), place, 0, count)

    def best_first(self) -> Iterator[tuple[int, range | bytes]]:
        """A result's place, and some of its lines or one of its names."""
        for step in sorted(self._steps, reverse=True):
            numbers = iter(self._steps[step])
            for place, start, end in zip(numbers, numbers, numbers, strict=True):
                yield place, range(start, end) if end else self._names[start]

    def _offer(self, worth: float, place: int, start: int, end: int) -> None:
        if worth:
            self._steps[round(log(worth) * _STEPS_PER_E)].extend((place, start, end))


def _score(weighted: Sequence[float], signals: Sequence[float]) -> float:
    total: float = sum(map(mul, weighted, signals))
    return total


def _chance(score: float) -> float:
    return 1 / (1 + exp(-score))
