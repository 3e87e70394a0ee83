"""What hints that the agent will need a result, one of its lines, or a name in it.

Words are bytes here, because those split much faster.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from math import log, log1p
from typing import NamedTuple

from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import BODY, Call, Entry, Said

_WORD_BYTES = (string.ascii_letters + string.digits + "_\n").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES or byte > 127 else 32 for byte in range(256))
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.[a-z]{1,5}\b")
_SHOWS_FILE = re.compile(r"(?:^|&& |; )(?:(?:cat|sed|nl|head|tail) |grep(?: -\w+)* -[ABC])")
_PATH = re.compile(rb"(?<![\w.@/-])[\w.@-]*(?:/[\w.@-]*\w)+")
_WORD_PART = re.compile(rb"[A-Z]?[a-z]{3,}")
_LINE_KIND = re.compile(
    r"\s*(?:(?:Line |\S+[:-])?\d+[:-]\s*)?(?:"
    r"(?P<path>(?:\S{1,3} +)?[\w.@/-]*/[\w.@-]+:?$)"
    r"|(?P<imports>(?:import|from|use|#include|require)\b)"
    r"|(?P<declares>(?:class|def|export|fn|func|function|interface|pub|struct|type|async|private"
    r"|public|fun|impl|enum)\b)"
    r"|(?P<comment>//|#|/?\*|--)"
    r"|(?P<error>[\w. ]{0,40}(?:rror|xception|ERROR|panic|fatal|FAIL|FAILED)(?:[:\[]| [A-Z]| \S+/))"
    r")"
)
_CHANGES_FILE = ("edit", "multiedit", "write", "patch", "apply_patch")
_SHORTEST_NAME, _SHORTEST_LINE, _LONGEST_NAME = 4, 8, 200
# The agent's focus is read from this many of the newest entries, and reaches this many lines.
_FOCUS_ENTRIES, _FOCUS_LINES = 40, 6


class ResultSignals(NamedTuple):
    """Counts and ages are logarithms, here and below."""

    always: float
    age: float
    calls_since_file_was_named: float
    calls_naming_file: float
    size: float
    shows_file: float
    is_document: float
    is_part_of_file: float
    file_was_changed: float
    file_is_talked_of: float
    calls_since_any_change: float
    share_in_focus: float
    calls_in_history: float


class LineSignals(NamedTuple):
    is_path: float
    imports: float
    declares: float
    is_comment: float
    is_error: float
    length: float
    position: float
    focus: float
    focus_nearby: float
    quoted_nearby: float
    rarest_word: float


class NameSignals(NamedTuple):
    in_path: float
    is_imported: float
    is_declared: float
    in_comment: float
    is_compound: float
    is_prose: float
    is_path: float
    is_absolute_path: float
    length: float
    uses: float
    results_with_it: float
    parts_in_focus: float
    focus_nearby: float


class Line(NamedTuple):
    number: int
    # None if the line is too short to matter, or is elsewhere in the context.
    signals: LineSignals | None
    names: list[tuple[bytes, NameSignals]]


class Signals:
    """Reads a history. A line or a name is reported once, for the first result that is asked."""

    def __init__(self, history: Sequence[Entry]) -> None:
        self._calls = calls = [each for each in history if isinstance(each, Call)]
        # Hashes of the lines in messages, inputs and pinned results, and of those reported.
        self._quoted: set[int] = set()
        self._reported: set[int] = set()
        self._known_words: set[bytes] = set()
        self._uses: Counter[bytes] = Counter()
        self._results_with: Counter[bytes] = Counter()
        lasting = [each.text if isinstance(each, Said) else each.arguments for each in history]
        for text in (*lasting, *(call.text for call in calls if call.pinned)):
            self._quoted.update(map(hash, _bare_lines(text)))
            self._known_words.update(names_in(text))
        for call in calls:
            words = names_in(call.text)
            self._uses.update(words)
            self._results_with.update(set(words))
        # By word: more for one that was used lately, and that few results hold.
        self._focus: dict[bytes, float] = {}
        self._focus_parts: set[bytes] = set()
        for age, text in enumerate(map(_written, reversed(history[-_FOCUS_ENTRIES:]))):
            for word in set(words_in(text)).difference(self._focus):
                if len(word) >= _SHORTEST_NAME:
                    rarity = self._results_with.get(word, 1) * (1 if _is_compound(word) else 3)
                    self._focus[word] = (rarity * (1 + age / 4)) ** -0.5
                    self._focus_parts.update(map(bytes.lower, _WORD_PART.findall(word)))
        said = [each.text for each in history if isinstance(each, Said)]
        self._talked_of = set(_FILE_NAME.findall("\n".join(said[-10:])))
        self._files = list(map(_files_named_by, calls))
        self._last_named = {name: n for n, names in enumerate(self._files) for name in names}
        self._times_named = Counter(name for names in self._files for name in set(names))
        changes = [n for n, call in enumerate(calls) if call.tool.lower() in _CHANGES_FILE]
        self._changed = {name for n in changes for name in self._files[n]}
        self._last_change = max(changes, default=-1)

    def of_result(self, place: int) -> ResultSignals:
        call, files, count = self._calls[place], self._files[place], len(self._calls)
        is_read = call.tool.lower() in ("read", BODY)
        words = set(words_in(call.text))
        in_focus = sum(map(self._focus.get, words, repeat(0.0))) / (len(words) + 20)
        return ResultSignals(
            1,
            log(1 + count - place),
            log(1 + count - max((self._last_named[name] for name in files), default=place)),
            log(max((self._times_named[name] for name in files), default=1)),
            log(200 + len(call.text)) - 8,
            is_read or bool(_SHOWS_FILE.search(call.subject[:200])),
            any(name.endswith((".md", ".txt", ".rst")) for name in files),
            is_read and len(call.input) > 1,
            not self._changed.isdisjoint(files),
            not self._talked_of.isdisjoint(files),
            log(count - self._last_change),
            log(0.005 + in_focus) + 4,
            log(count) - 4,
        )

    def of_lines(self, excerpt: Excerpt, result: ResultSignals) -> Iterator[Line]:
        text = f"{excerpt.text}\n{excerpt.old_names}"
        lines, bare_lines = text.split("\n"), _bare_lines(text)
        words, keys = list(map(bytes.split, bare_lines)), list(map(hash, bare_lines))
        focus = [sum(map(self._focus.get, each, repeat(0.0))) for each in words]
        quoted = [len(bare) > 15 and hash(bare) in self._quoted for bare in bare_lines]
        focus_before, quoted_before = [0.0, *accumulate(focus)], [0, *accumulate(quoted)]
        last = len(lines) - 1
        for number, (line, key) in enumerate(zip(lines, keys, strict=True)):
            if key in self._reported or key in self._quoted or not words[number]:
                continue
            self._reported.add(key)
            kind = found.lastgroup if (found := _LINE_KIND.match(line)) else None
            kinds = kind == "path", kind == "imports", kind == "declares", kind == "comment"
            start, end = max(0, number - _FOCUS_LINES), min(last, number + _FOCUS_LINES) + 1
            nearby = log1p(focus_before[end] - focus_before[start])
            names = []
            own = words[number] + _paths_in(line) if "/" in line else words[number]
            if not self._known_words.issuperset(own):
                is_prose = kind != "path" and bool(result.is_document or kind == "comment")
                names = list(self._new_names(own, kinds, nearby, is_prose))
            signals = None
            length = len(line.strip())
            if length >= _SHORTEST_LINE and number < last and not line.startswith("[…"):
                signals = LineSignals(
                    *kinds,
                    kind == "error" and not result.shows_file,
                    log(length) - 3.5,
                    log(5 + number) - 4,
                    log1p(focus[number]),
                    nearby,
                    log1p(quoted_before[end] - quoted_before[start]),
                    log(min(map(self._results_with.get, words[number], repeat(1)))),
                )
            yield Line(number, signals, names)

    def _new_names(
        self,
        words: list[bytes],
        kinds: tuple[bool, bool, bool, bool],
        nearby: float,
        is_prose: bool,
    ) -> Iterator[tuple[bytes, NameSignals]]:
        for word in words:
            if word in self._known_words or not _SHORTEST_NAME <= len(word) <= _LONGEST_NAME:
                continue
            is_compound = _is_compound(word)
            if word[:1].isdigit() or not word.isascii():
                continue
            self._known_words.add(word)
            parts = _WORD_PART.findall(word)
            in_focus = sum(part.lower() in self._focus_parts for part in parts)
            yield (
                word,
                NameSignals(
                    *kinds,
                    is_compound,
                    is_prose and not is_compound,
                    b"/" in word,
                    word.startswith(b"/"),
                    log(len(word)) - 2,
                    log(self._uses.get(word, 1)),
                    log(self._results_with.get(word, 1)),
                    in_focus / max(1, len(parts)),
                    nearby,
                ),
            )


def names_in(text: str) -> list[bytes]:
    """Its words and its paths."""
    return words_in(text) + _paths_in(text) if "/" in text else words_in(text)


def _paths_in(text: str) -> list[bytes]:
    return _PATH.findall(text.encode(errors="replace"))


def words_in(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_ONLY_WORDS).split()


def _bare_lines(text: str) -> list[bytes]:
    """Each line's words, without the number that `read` or `grep -n` put before it."""
    lines = text.encode(errors="replace").translate(_ONLY_WORDS).split(b"\n")
    return list(map(bytes.lstrip, map(bytes.rstrip, lines), repeat(b" 0123456789")))


def _written(entry: Entry) -> str:
    """By the person or the agent, as against what a tool returned."""
    return entry.text if isinstance(entry, Said) or entry.tool == BODY else entry.arguments


def _is_compound(word: bytes) -> bool:
    return not (word.isalpha() and word[1:].islower())


def _files_named_by(call: Call) -> list[str]:
    paths = call.patched_files or [call.path]
    names = [path.rpartition("/")[2] for path in paths if "." in path.rpartition("/")[2]]
    return names or _FILE_NAME.findall(str(call.input.get("command", ""))[:300])
