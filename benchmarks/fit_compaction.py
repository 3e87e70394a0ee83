"""Fits the weights with which compaction ranks lines and names, and prints `weights.py`.

Two logistic regressions predict whether a line, or a name, is in the input of one of the next ten
calls. Score the weights with `benchmarks.compaction`, on transcripts that were not given here.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from math import exp
from operator import mul
from pathlib import Path

from benchmarks.misses import NEXT_CALLS
from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import Call, Entry
from jevtui.features.compaction.signals import (
    LineSignals,
    NameSignals,
    ResultSignals,
    Signals,
)
from jevtui.features.compaction.staleness import find_stale
from jevtui.features.compaction.transcripts import parse
from jevtui.features.compaction.words import names_in

CUTS, ROUNDS, SHRINKAGE = 30, 9, 8.0
# Of what was not needed, one in so many is looked at.
SAMPLED = 30
# The signals, whether it was needed, and how many it stands for.
Example = tuple[Sequence[float], bool, float]


def examples(history: Sequence[Entry]) -> Iterator[tuple[str, Example]]:
    places = [place for place, entry in enumerate(history) if isinstance(entry, Call)]
    calls = [entry for entry in history if isinstance(entry, Call)]
    chance = random.Random(0)
    for count in sorted({len(calls) * step // (CUTS + 1) for step in range(1, CUTS + 1)} - {0}):
        used = "\n".join(call.arguments for call in calls[count : count + NEXT_CALLS])
        # The lines of a patch begin with a sign.
        lines = {each.lstrip("+-").strip() for each in used.split("\n")}
        words, signals = set(names_in(used)), Signals(history[: places[count - 1] + 1])
        for place in sorted(set(range(count)) - set(find_stale(calls[:count])), reverse=True):
            result, excerpt = signals.of_result(place), Excerpt(calls[place])
            for number, line, names in signals.of_lines(excerpt, result):
                found = [("name", (*result, *each), name in words) for name, each in names]
                if line:
                    text = excerpt.text_of(number, number + 1).strip()
                    is_used = (
                        text.split()[-1].rstrip(":") in used if line.is_path else text in lines
                    )
                    found.append(("line", (*result, *line), is_used))
                for kind, row, is_needed in found:
                    if is_needed or chance.random() < 1 / SAMPLED:
                        yield kind, (row, is_needed, 1 if is_needed else SAMPLED)


def fit(rows: Sequence[Example]) -> list[float]:
    """By Newton's method. Every weight but the first is drawn towards zero."""
    columns = [list(map(float, each)) for each in zip(*(row for row, _, _ in rows), strict=True)]
    weights = [-4.0] + [0.0] * (len(columns) - 1)
    for _ in range(ROUNDS):
        chances = [1 / (1 + exp(-sum(map(mul, weights, row)))) for row, _, _ in rows]
        errors = [n * (needed - p) for (_, needed, n), p in zip(rows, chances, strict=True)]
        spread = [n * p * (1 - p) for (_, _, n), p in zip(rows, chances, strict=True)]
        system = []
        for number, column in enumerate(columns):
            scaled, pull = list(map(mul, column, spread)), SHRINKAGE if number else 0
            equation = [sum(map(mul, scaled, other)) for other in columns]
            equation[number] += pull
            system.append([*equation, sum(map(mul, column, errors)) - pull * weights[number]])
        steps = solve(system)
        damping = max(1, *map(abs, steps))
        weights = [weight + step / damping for weight, step in zip(weights, steps, strict=True)]
    return weights


def solve(system: list[list[float]]) -> list[float]:
    for number in range(len(system)):
        pivot = [value / system[number][number] for value in system[number]]
        system = [[a - row[number] * b for a, b in zip(row, pivot, strict=True)] for row in system]
        system[number] = pivot
    return [row[-1] for row in system]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", nargs="+", type=Path)
    rows: dict[str, list[Example]] = {"line": [], "name": []}
    for path in parser.parse_args().transcripts:
        for kind, example in examples([entry for _, entry in parse(path.read_bytes(), str(path))]):
            rows[kind].append(example)
    print('"""What each signal adds to the log odds. Printed by `benchmarks.fit_compaction`."""\n')
    print(f"from {Signals.__module__} import LineSignals, NameSignals, ResultSignals\n")
    for kind, own in (("line", LineSignals), ("name", NameSignals)):
        weights = iter(fit(rows[kind]))
        for name, signals in ((f"RESULT_FOR_{kind}", ResultSignals), (kind, own)):
            fields = "".join(f"    {each}={next(weights):.2f},\n" for each in signals._fields)
            print(f"{name.upper()} = {signals.__name__}(\n{fields})")


if __name__ == "__main__":
    main()
