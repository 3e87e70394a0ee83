"""Counts what pruning loses on transcripts, beside two baselines, and times the planner.

`misses.py` defines a miss. Each way of pruning gets the same budget of characters, stubs included,
and no judge is asked. A transcript is in the form that `jevtui compact` reads.

The timing is CPU time, the best of five, on a history that reads Python's standard library, so
that no result repeats another; and, if transcripts are given, on those end to end, repeated.
"""

import argparse
import sysconfig
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.misses import cuts, keep_heads, mask_oldest
from jevtui.cli.compact import RECENT_LINES
from jevtui.features.compaction.history import CHARACTERS_PER_TOKEN, Call, Entry, Said
from jevtui.features.compaction.planner import cut_to_share
from jevtui.features.compaction.transcripts import parse

SHARES = (0.5, 0.25)
SIZES = (250_000, 1_000_000, 2_000_000)


def count_misses(history: Sequence[Entry]) -> Counter[tuple[float, str]]:
    misses: Counter[tuple[float, str]] = Counter()
    for cut in cuts(history):
        for share in SHARES:
            budget = int(share * sum(map(len, cut.results)))
            ours = cut_to_share(cut.before, share, RECENT_LINES)
            assert sum(map(len, ours)) <= budget
            misses[share, "ours"] += len(cut.missed(ours))
            misses[share, "mask"] += len(cut.missed(mask_oldest(cut.results, budget)))
            misses[share, "heads"] += len(cut.missed(keep_heads(cut.results, budget)))
    return misses


def show_misses(name: str, misses: Counter[tuple[float, str]]) -> None:
    cells, all_ours, all_best = [], 0, 0
    for share in SHARES:
        ours, mask, heads = (misses[share, way] for way in ("ours", "mask", "heads"))
        all_ours, all_best = all_ours + ours, all_best + min(mask, heads)
        ratio = f"{ours / min(mask, heads):.2f}x" if min(mask, heads) else "    -"
        cells.append(f"keep {share}: {ours:4} ours {mask:4} mask {heads:4} heads {ratio}")
    print(f"{name:<18}", "   ".join(cells), f"  together {all_ours / max(1, all_best):.2f}x")


def library_reads() -> Iterator[Entry]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        lines = path.read_text(errors="replace").splitlines()[:2000]
        numbered = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        yield Said("assistant", f"Next I will read {path.name}.")
        yield Call("read", {"path": str(path)}, numbered, id=str(path))


def time_planning(name: str, entries: Iterable[Entry], size: int) -> None:
    history, characters = [], 0
    for entry in entries:
        history.append(entry)
        characters += len(entry.text) + (len(entry.arguments) if isinstance(entry, Call) else 0)
        if characters >= size * CHARACTERS_PER_TOKEN:
            break
    times = []
    for _ in range(5):
        started = time.process_time()
        cut_to_share(history, 0.25, RECENT_LINES)
        times.append(time.process_time() - started)
    print(f"{name:<12} {characters // CHARACTERS_PER_TOKEN:>9,} tokens {min(times) * 1000:5.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", nargs="*", type=Path)
    total: Counter[tuple[float, str]] = Counter()
    joined: list[Entry] = []
    for path in parser.parse_args().transcripts:
        history = [entry for _, entry in parse(path.read_bytes(), str(path))]
        show_misses(path.stem, misses := count_misses(history))
        total += misses
        joined += history
    if joined:
        show_misses("all", total)
    for size in SIZES:
        time_planning("library", library_reads(), size)
        if joined:
            time_planning("transcripts", cycle(joined), size)


if __name__ == "__main__":
    main()
