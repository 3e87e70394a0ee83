"""What hints that the agent will need a result, one of its lines, or a name in it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, filterfalse, repeat
from math import log, log1p
from typing import NamedTuple

from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import BODY, Call, Entry, Said
from jevtui.features.compaction.words import (
    LineKind,
    bare_lines,
    is_compound,
    kind_of,
    names_in,
    parts_of,
    paths_in,
    reports_error,
    words_in,
)

_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.[a-z]{1,5}\b")
_SHOWS_FILE = re.compile(r"(?:^|&& |; )(?:(?:cat|sed|nl|head|tail) |grep(?: -\w+)* -[ABC])")
_CHANGES_FILE = ("edit", "multiedit", "write", "patch", "apply_patch")
_SHORTEST_NAME, _SHORTEST_LINE, _LONGEST_NAME = 4, 8, 200
# The agent's focus is read from this many of the newest entries, and reaches this many lines.
_FOCUS_ENTRIES, _FOCUS_LINES = 40, 6
# How common a name is, is counted in this much of the newest output.
_COUNTED_CHARACTERS = 500_000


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
    calls_in_history: float


class LineSignals(NamedTuple):
    is_path: float
    imports: float
    declares: float
    is_comment: float
    is_error: float
    length: float
    focus: float
    rarest_word: float


class NameSignals(NamedTuple):
    in_path: float
    is_imported: float
    is_declared: float
    in_comment: float
    is_prose: float
    is_path: float
    is_absolute_path: float
    length: float
    uses: float
    results_with_it: float
    parts_in_focus: float
    focus_nearby: float


# A line's number; its signals, unless it is too short to matter; and the names that it adds.
Line = tuple[int, LineSignals | None, list[tuple[bytes, NameSignals]]]


class Signals:
    """Reads a history. A line or a name is reported once, for the first result that is asked."""

    def __init__(self, history: Sequence[Entry]) -> None:
        self._calls = calls = [each for each in history if isinstance(each, Call)]
        # What messages, inputs and pinned results hold, and what was reported. Lines are hashed.
        self._known_lines: set[int] = set()
        self._known_names: set[bytes] = set()
        self._is_known = self._known_names.__contains__
        self._uses: Counter[bytes] = Counter()
        self._results_with: Counter[bytes] = Counter()
        lasting = [each.text if isinstance(each, Said) else each.arguments for each in history]
        for text in (*lasting, *(call.text for call in calls if call.pinned)):
            self._known_lines.update(map(hash, bare_lines(text)))
            self._known_names.update(names_in(text))
        counted = 0
        for call in reversed(calls):
            if counted > _COUNTED_CHARACTERS:
                break
            counted += len(call.text)
            words = names_in(call.text)
            self._uses.update(words)
            self._results_with.update(set(words))
        # By word: more for one that was used lately, and that few results hold.
        self._focus: dict[bytes, float] = {}
        self._focus_parts: set[bytes] = set()
        for age, text in enumerate(map(_written, reversed(history[-_FOCUS_ENTRIES:]))):
            for word in set(words_in(text)).difference(self._focus):
                if len(word) >= _SHORTEST_NAME:
                    rarity = self._results_with.get(word, 1) * (1 if is_compound(word) else 3)
                    self._focus[word] = (rarity * (1 + age / 4)) ** -0.5
                    self._focus_parts.update(parts_of(word))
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
            log(count) - 4,
        )

    def of_lines(self, excerpt: Excerpt, result: ResultSignals) -> Iterator[Line]:
        text = f"{excerpt.text}\n{excerpt.old_names}"
        lines, bare = text.split("\n"), bare_lines(text)
        words = list(map(bytes.split, bare))
        focus = [sum(map(self._focus.get, each, repeat(0.0))) for each in words]
        padding = [0.0] * _FOCUS_LINES
        focus_before = list(accumulate([0.0, *padding, *focus, *padding]))
        for number, key in enumerate(map(hash, bare)):
            if key in self._known_lines or not (own := words[number]):
                continue
            self._known_lines.add(key)
            line = lines[number].strip()
            kind = kind_of(line)
            nearby = log1p(focus_before[number + 2 * _FOCUS_LINES + 1] - focus_before[number])
            names = []
            if not self._known_names.issuperset(candidates := own + paths_in(line)):
                in_prose = not kind.is_path and bool(result.is_document or kind.is_comment)
                new = self._new_names(candidates)
                names = [(each, self._of_name(each, kind, nearby, in_prose)) for each in new]
            signals = None
            if len(line) >= _SHORTEST_LINE and number < len(lines) - 1 and line[:2] != "[…":
                signals = LineSignals(
                    *kind,
                    not result.shows_file and reports_error(line),
                    log(len(line)) - 3.5,
                    log1p(focus[number]),
                    log(min(map(self._results_with.get, own, repeat(1)))),
                )
            yield number, signals, names

    def compound_names(self, excerpt: Excerpt) -> list[bytes]:
        """Much quicker than `of_lines`, which reports them too."""
        names = dict.fromkeys(names_in(f"{excerpt.text}\n{excerpt.old_names}"))
        return self._new_names(filter(is_compound, filterfalse(self._is_known, names)))

    def _new_names(self, words: Iterable[bytes]) -> list[bytes]:
        new = []
        for word in filterfalse(self._is_known, words):
            is_name = word.isascii() and not word[:1].isdigit()
            if is_name and _SHORTEST_NAME <= len(word) <= _LONGEST_NAME:
                self._known_names.add(word)
                new.append(word)
        return new

    def _of_name(self, name: bytes, kind: LineKind, nearby: float, in_prose: bool) -> NameSignals:
        parts = parts_of(name)
        return NameSignals(
            *kind,
            in_prose and not is_compound(name),
            b"/" in name,
            name.startswith(b"/"),
            log(len(name)) - 2,
            log(self._uses.get(name, 1)),
            log(self._results_with.get(name, 1)),
            sum(map(self._focus_parts.__contains__, parts)) / (len(parts) or 1),
            nearby,
        )


def _written(entry: Entry) -> str:
    """By the person or the agent, as against what a tool returned."""
    return entry.text if isinstance(entry, Said) or entry.tool == BODY else entry.arguments


def _files_named_by(call: Call) -> list[str]:
    paths = call.patched_files or [call.path]
    names = [path.rpartition("/")[2] for path in paths if "." in path.rpartition("/")[2]]
    return names or _FILE_NAME.findall(str(call.input.get("command", ""))[:300])
