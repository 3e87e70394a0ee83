"""The measure of what pruning loses, and the two baselines.

A conversation is cut after several calls, evenly spread. At each cut, an item is wanted if it is in
the input of one of the next ten calls and stood in a tool result before the cut. An item is a path,
an identifier of four or more characters, or a line of twelve or more, stripped. It is missed if,
after pruning, it is nowhere in the context: not in a message, a call's input or a result.
"""

import re
from collections.abc import Iterator, Sequence

from jevtui.features.compaction.history import Call, Entry

CUTS = 12
NEXT_CALLS = 10
HEAD = 300
MASK = "[omitted]"
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{3,}")
_PATH = re.compile(r"[\w.@-]+(?:/[\w.@-]+)+|[\w-]+\.[a-z]{1,4}\b")
_SHORTEST_LINE = 12


class Cut:
    def __init__(self, before: Sequence[Entry], following: Sequence[Call]) -> None:
        self.before = before
        self.results = [entry.text for entry in before if isinstance(entry, Call)]
        used = "\n".join(call.arguments for call in following)
        lines = {line.strip() for line in used.split("\n")}
        names = set(_IDENTIFIER.findall(used))
        phrases = {*_PATH.findall(used), *(each for each in lines if len(each) >= _SHORTEST_LINE)}
        unprunable = [e.arguments if isinstance(e, Call) else e.text for e in before]
        self._names, self._phrases = names, phrases - names
        self._at_risk = self._found_in(self.results) - self._found_in(unprunable)

    def missed(self, results: Sequence[str]) -> set[str]:
        return self._at_risk - self._found_in(results)

    def _found_in(self, texts: Sequence[str]) -> set[str]:
        text = "\n".join(texts)
        names = self._names.intersection(_IDENTIFIER.findall(text))
        return names | {phrase for phrase in self._phrases if phrase in text}


def cuts(history: Sequence[Entry]) -> Iterator[Cut]:
    calls = [(place, entry) for place, entry in enumerate(history) if isinstance(entry, Call)]
    for number in sorted({len(calls) * step // (CUTS + 1) for step in range(1, CUTS + 1)} - {0}):
        following = [call for _, call in calls[number : number + NEXT_CALLS]]
        yield Cut(history[: calls[number - 1][0] + 1], following)


def mask_oldest(results: Sequence[str], budget: int) -> list[str]:
    return _shorten_oldest(results, budget, [MASK] * len(results))


def keep_heads(results: Sequence[str], budget: int) -> list[str]:
    """The oldest are cut to their heads, and then masked if that is not enough."""
    heads = _shorten_oldest(results, budget, [text[:HEAD] + MASK for text in results])
    return mask_oldest(heads, budget)


def _shorten_oldest(results: Sequence[str], budget: int, shorter: Sequence[str]) -> list[str]:
    excess, kept = sum(map(len, results)) - budget, []
    for text, short in zip(results, shorter, strict=True):
        kept.append(short if excess > 0 and len(short) < len(text) else text)
        excess -= len(text) - len(kept[-1])
    return kept
