"""The words of a question that are worth looking for, and where a text has them."""

import re
from typing import Any

import re2

MAX_TERMS = 16
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+|[^\W\x00-\x7f]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ies|ied|ing|ers?|ed|es|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(?<=\w\w)([bdgmnprt])\1$")
_FILLER = frozenset(
    """a about after all an and any are as at be been before by can code did do does file files find
    for from get gets happen happens has have how i if in into is it its me my not of on or our so
    that the their them then there this to up was we were what when where which who why will with
    you""".split()  # noqa: SIM905
)


class Terms:
    def __init__(self, question: str) -> None:
        words = [word.lower() for word in _WORD.findall(question) if len(word) > 1]
        telling = [word for word in words if word not in _FILLER] or words
        self.stems = list(dict.fromkeys(map(_stem, telling)))[:MAX_TERMS]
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

    def counted_in(self, content: bytes) -> dict[int, int]:
        lowered = content.lower()
        return {i: max(1, lowered.count(self._encoded[i])) for i in self.found_in(content)}


def _stem(word: str) -> str:
    """What the word's other forms start with: `retries` and `retrying` are both `retr`."""
    stem = _ENDING.sub("", word, count=1)
    return _DOUBLED.sub(r"\1", stem) if word.endswith(("ing", "ed")) else stem
