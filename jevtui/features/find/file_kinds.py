"""How likely a file is to hold an answer, by whether it is source, a test or documentation.

Tests and docs repeat a question's words more than the code that it asks about, so they come after
source unless the question asks for them.
"""

import re

_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|\.min\.\w+|\.map|\.snap|\.svg|\.sum)$")
_HISTORY = re.compile(
    r"(?i)(?:^|/)(?:change(?:s|log)|history|news|releases?)(?:\.(?:md|rst|txt))?$"
)
_TEST = re.compile(
    r"(?i:(?:^|[/_.-])(?:tests?|specs?|fixtures|testdata|e2e|conftest)[/_.-])|[a-z]Tests?[./]"
)
_DOCS = re.compile(r"(?i)(?:^|/)(?:docs?|examples?|samples?)/|\.(?:mdx?|rst|adoc|txt|d\.ts)$")
_ASKS_FOR_TESTS = re.compile(r"(?i)\b(?:tests?|tested|specs?|fixtures?)\b")
_ASKS_FOR_DOCS = re.compile(
    r"(?i)\b(?:docs?|document(?:ed|ation)|readme|guide|tutorial|examples?|changelog|explain\w*"
    r"|recommend\w*|^why|how to|(?:do|can|should|must) (?:i|we|you|users?))\b"
)
_UNASKED, _UNLIKELY = 0.6, 0.25


class Preference:
    def __init__(self, question: str) -> None:
        self._wants_tests = bool(_ASKS_FOR_TESTS.search(question))
        self._wants_docs = bool(_ASKS_FOR_DOCS.search(question))

    def of(self, path: str) -> float:
        """A factor for the scores in this file, at most 1."""
        if _GENERATED.search(path):
            return _UNLIKELY
        if _HISTORY.search(path):
            return _UNASKED if self._wants_docs else _UNASKED**2
        if _TEST.search(path):
            return 1 if self._wants_tests else _UNASKED**1.5
        if _DOCS.search(path):
            return 1 if self._wants_docs else _UNASKED
        return 0.8 if self._wants_tests or self._wants_docs else 1
