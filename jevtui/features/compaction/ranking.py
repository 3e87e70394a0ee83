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
_LAST_RESORT = 1e-9
# So many characters of the likeliest results are ranked line by line, which bounds the time and
# memory that takes. Each of the others offers its compound names, and itself as a whole.
_READ_BY_LINE = 400_000
_NAMES_TOGETHER, _TYPICAL_NAME = 20, 20


class Ranking:
    def __init__(self, history: Sequence[Entry], room: int) -> None:
        self._to_read, self._room_for_names = _READ_BY_LINE, room // 2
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
        if self._to_read > 0:
            self._to_read -= len(excerpt.text)
            best = self._offer_lines_and_names(place, excerpt, factor)
        else:
            best = self._offer_names(place, excerpt, factor)
        if not (count := len(excerpt.offsets) - 1):
            return
        if end := min(bisect_left(excerpt.offsets, favoured), count):
            # Ranked with the best that the result would offer if the judge were indifferent.
            self._offer(best * max(1, factor), place, 0, end)
        # With room to spare, the rest is kept too.
        chance = _chance(_score(weights.RESULT_FOR_LINE, self._results[place]))
        self._offer(_LAST_RESORT * factor * chance, place, 0, count)

    def best_first(self) -> Iterator[tuple[int, range | bytes]]:
        """A result's place, and some of its lines or names to list."""
        for step in sorted(self._steps, reverse=True):
            numbers = iter(self._steps[step])
            for place, start, end in zip(numbers, numbers, numbers, strict=True):
                yield place, range(start, end) if end else self._names[start]

    def _offer_lines_and_names(self, place: int, excerpt: Excerpt, factor: float) -> float:
        """Returns what the best offer is worth without the factor, as `_offer_names` does."""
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
                self._offer_name(factor * chance / (len(name) + 1), place, name)
                best = max(best, chance / (len(name) + 1))
            if line:
                if not line.is_path:
                    worth += _chance(for_line + _score(weights.LINE, line))
                if line.is_error:
                    worth += _ERROR_CHANCE
                worth /= offsets[number + 1] - offsets[number] + _GAP_COST
                self._offer(factor * worth, place, number, number + 1)
                best = max(best, worth)
        return best

    def _offer_names(self, place: int, excerpt: Excerpt, factor: float) -> float:
        chance = _chance(_score(weights.RESULT_FOR_NAME, self._results[place]))
        worth = _NAME_FACTOR * chance / _TYPICAL_NAME
        names = self._signals.compound_names(excerpt) if self._room_for_names > 0 else []
        for start in range(0, len(names), _NAMES_TOGETHER):
            together = b" ".join(names[start : start + _NAMES_TOGETHER])
            self._room_for_names -= len(together)
            self._offer_name(factor * worth, place, together)
        return worth

    def _offer_name(self, worth: float, place: int, name: bytes) -> None:
        self._offer(worth, place, len(self._names), 0)
        self._names.append(name)

    def _offer(self, worth: float, place: int, start: int, end: int) -> None:
        if worth:
            self._steps[round(log(worth) * _STEPS_PER_E)].extend((place, start, end))


def _score(weighted: Sequence[float], signals: Sequence[float]) -> float:
    total: float = sum(map(mul, weighted, signals))
    return total


def _chance(score: float) -> float:
    return 1 / (1 + exp(-score))
