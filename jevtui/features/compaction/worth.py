"""How likely the agent is to need each passage and each telling line of a result.

Text is worth keeping for what it alone holds: a line or a name that is also in a message, a call's
input or a newer result counts for nothing. Words are bytes here, because those split much faster.
"""

import re
import string
from collections import Counter
from collections.abc import Sequence
from itertools import repeat

from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import Call, Entry, Said

PASSAGE_LINES = 6
# The weights are tuned with `benchmarks/compaction.py`.
# What a line is worth for holding something new, and for being new itself.
_WORD, _COMPOUND_NAME, _PATH, _ERROR = 1.0, 1.6, 1.0, 2.0
_LINE_OF_FILE, _LINE_OF_OUTPUT, _ANY_PASSAGE = 2.5, 0.3, 0.02
_BY_FIRST_WORD = {
    **dict.fromkeys(b"import from use include require".split(), 4.0),
    **dict.fromkeys(b"class def export fn func function interface pub struct type".split(), 1.5),
}
# A passage shares its worth with the telling lines in it, which are offered by themselves too.
_PASSAGE_SHARE = 0.6
# Exponents: of the calls since a result, and since its file was last named by one.
_AGE_DECAY, _FILE_AGE_DECAY = 0.7, 0.6
# Exact lines are what an edit needs, so they count most in a file that is named lately and often.
_LINE_DECAY, _HABIT = 0.4, 0.5
# A name that keeps coming up in the newest results is worth more.
_RECURRENCE, _RECENT_CALLS, _RECENT_CHARACTERS = 0.6, 60, 200_000
_SHORTEST, _GAP_COST = 4, 3

_WORD_BYTES = (string.ascii_letters + string.digits + "_\n").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES or byte > 127 else 32 for byte in range(256))
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.[a-z]{1,4}\b")
_A_PATH = re.compile(r"(?<![\w.@-])[\w.@-]+(?:/[\w.@-]+)+")
_SHOWS_FILE = re.compile(r"(?:^|&& |; )(?:(?:cat|sed|nl|head|tail) |grep(?: -\w+)* -[ABC])")
_ERROR_PARTS = ("rror", "xception", "ERROR", "panic", "fatal", "FAIL", "FAILED")
_AN_ERROR = re.compile(rf"(?:{'|'.join(_ERROR_PARTS)})(?:[:\[]| [A-Z]| \S+/)")

# What it is worth for each character, the call's place, its first line, and the line after it.
Bid = tuple[float, int, int, int]


class Appraiser:
    """Must be shown the results newest first."""

    def __init__(self, history: Sequence[Entry]) -> None:
        calls = [each for each in history if isinstance(each, Call)]
        lasting = [each.text if isinstance(each, Said) else each.arguments for each in history]
        self._lines: set[bytes] = set()
        self._words: set[bytes] = set()
        self._paths: set[str] = set()
        for text in (*lasting, *(call.text for call in calls if call.pinned)):
            lines = set(_bare_lines(text)) - self._lines
            self._lines |= lines
            self._words.update(b" ".join(lines).split())
        newest = "\n".join(call.text for call in calls[-_RECENT_CALLS:])[-_RECENT_CHARACTERS:]
        uses = Counter(b" ".join(_bare_lines(newest)).split())
        self._recurring = {word: count**_RECURRENCE for word, count in uses.items() if count > 1}
        self._newest = len(calls) - 1
        self._files = [_FILE_NAME.findall(call.path or call.subject[:300]) for call in calls]
        self._last_use = {name: place for place, names in enumerate(self._files) for name in names}
        self._uses = Counter(name for names in self._files for name in set(names))

    def bids(self, place: int, excerpt: Excerpt, factor: float) -> list[Bid]:
        # An old result stays valuable while the agent is still working on its file.
        last_use = max((self._last_use[name] for name in self._files[place]), default=place)
        age, file_age = 2 + self._newest - place, 2 + self._newest - last_use
        weight = factor * age**-_AGE_DECAY * file_age**-_FILE_AGE_DECAY
        uses = max((self._uses[name] for name in self._files[place]), default=1)
        line = _LINE_OF_FILE * file_age**-_LINE_DECAY * uses**_HABIT
        worths, telling = self._appraise(excerpt, line)
        ends = excerpt.offsets
        bids = [
            (weight * worths[n] / (ends[n + 1] - ends[n] + _GAP_COST), place, n, n + 1)
            for n in telling
        ]
        weight *= _PASSAGE_SHARE
        starts = range(0, len(worths), PASSAGE_LINES)
        for start, end in zip(starts, [*starts[1:], len(worths)], strict=False):
            worth = sum(worths[start:end], _ANY_PASSAGE)
            length = ends[end] - ends[start] + _GAP_COST
            bids.append((weight * worth / length, place, start, end))
        return bids

    def _appraise(self, excerpt: Excerpt, line_of_file: float) -> tuple[list[float], list[int]]:
        """Each line's worth, and the lines that are worth keeping without their neighbours."""
        call, lines = excerpt.call, excerpt.lines
        shows_file = call.tool == "read" or _SHOWS_FILE.search(call.subject[:200])
        plain = line_of_file if shows_file else _LINE_OF_OUTPUT
        has_errors = not shows_file and any(part in call.text for part in _ERROR_PARTS)
        seen, known = self._lines, self._words
        worths, telling = [0.0] * len(lines), []
        for number, bare in enumerate(_bare_lines("\n".join(lines))):
            if bare in seen or not bare:
                continue
            seen.add(bare)
            words = bare.split()
            worth = plain if len(bare) >= _SHORTEST else 0
            if not known.issuperset(words):
                for word in words:
                    if word not in known:
                        known.add(word)
                        if len(word) >= _SHORTEST and not word[:1].isdigit():
                            is_plain = word.isalpha() and word[1:].islower()
                            kind = _WORD if is_plain else _COMPOUND_NAME
                            worth += kind * self._recurring.get(word, 1)
            if has_errors and _AN_ERROR.search(lines[number]):
                worth += _ERROR
            if not shows_file and "/" in lines[number] and self._has_new_path(lines[number]):
                worth += _PATH
            if words[0] in _BY_FIRST_WORD:
                worth *= _BY_FIRST_WORD[words[0]]
            worths[number] = worth
            if worth >= plain + _WORD:
                telling.append(number)
        return worths, telling

    def _has_new_path(self, line: str) -> bool:
        if not (path := _A_PATH.search(line)) or path[0] in self._paths:
            return False
        self._paths.add(path[0])
        return True


def _bare_lines(text: str) -> list[bytes]:
    """Each line's words, without the number that `read` or `grep -n` put before it."""
    lines = text.encode(errors="replace").translate(_ONLY_WORDS).split(b"\n")
    return list(map(bytes.lstrip, map(bytes.rstrip, lines), repeat(b" 0123456789")))
