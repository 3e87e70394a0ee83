"""The words of a question that are worth looking for, and where a text has them."""

import re
from typing import Any

import re2

MAX_TERMS = 16
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+|[^\W\x00-\x7f]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ies|ied|ing|ers?|ed|es|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(?<=\w\w)([bdgmnprt])\1$")
_FILLER = frozenset(
    """a about after again against all already also among an and another any are as at be because
    been before being between both but by can code could did do does done during each either file
    files find for from get gets give given gives go goes had happen happens has have here how i if
    in into is it its just made make makes many may me might more most much must my no not of on
    once one only or other our over same several shall should so some still such than that the their
    them then there these they this those through to too under until up very was we were what when
    where whether which while who whose why will with within without would you your""".split()  # noqa: SIM905
)
_KEYWORDS = _FILLER | {
    "def",
    "class",
    "function",
    "func",
    "const",
    "self",
    "async",
    "export",
    "pub",
}


class Terms:
    def __init__(self, question: str) -> None:
        words = [word.lower() for word in _WORD.findall(question) if len(word) > 1]
        telling = [word for word in words if word not in _FILLER] or words
        self.stems = list(dict.fromkeys(map(_stem, telling)))[:MAX_TERMS]
        self._words = [
            (word, self.stems.index(stem))
            for word in telling
            if (stem := _stem(word)) in self.stems
        ]
        self._encoded = [stem.encode() for stem in self.stems]
        self._patterns: Any = re2.Set.SearchSet()
        for stem in self.stems:
            # At the start of a word, or of a part of a name such as `maxRetryDelay`.
            inside = f"{stem[0].upper()}(?i:{stem[1:]})"
            self._patterns.Add(
                rf"(?:^|[^A-Za-z])(?i:{stem})|{inside}" if stem.isascii() else f"(?i:{stem})"
            )
        self._patterns.Compile()

    def found_in(self, content: bytes) -> list[int]:
        """Their indexes, in one pass."""
        return self._patterns.Match(content) or []

    def named_in(self, names: str) -> set[int]:
        """Also those that a name abbreviates, as `gen_req_id` does `generate` and `request`."""
        parts = tuple(part.lower() for part in _WORD.findall(names) if len(part) > 2)
        parts = tuple(part for part in parts if part not in _KEYWORDS)
        abbreviated = {term for word, term in self._words if word.startswith(parts)}
        return abbreviated.union(self.found_in(" ".join(parts).encode()))

    def counted_in(self, content: bytes) -> dict[int, int]:
        lowered = content.lower()
        return {i: max(1, lowered.count(self._encoded[i])) for i in self.found_in(content)}


def _stem(word: str) -> str:
    """What the word's other forms start with: `retries` and `retrying` are both `retr`."""
    stem = _ENDING.sub("", word, count=1)
    return _DOUBLED.sub(r"\1", stem) if word.endswith(("ing", "ed")) else stem
