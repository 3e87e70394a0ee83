"""The lines and names that are kept of one result, and what they cost with their marks."""

import re
from array import array
from itertools import accumulate

from jevtui.features.compaction import stubs
from jevtui.features.compaction.history import Call
from jevtui.features.compaction.instructions import split_result

LONG_LINE = 400
LONG_LINE_HEAD = 240
_RUN = re.compile(rb"\x00+|\x01+")
# As `read` numbers a file's lines. They take a seventh of its output, and an edit needs none.
_LINE_NUMBER = re.compile(r"\n *+\d++(?:: |:(?=\n)|→|\t|\| )")
_EMPTY_LIST_COST = len(stubs.names([]))


class Excerpt:
    """Starts as the stub alone. `cost` is never less than the length of `render()`.

    Lines are held as offsets into one text: a long history has hundreds of thousands.
    """

    def __init__(self, call: Call, note: str = "") -> None:
        self.call = call
        text, self._instructions = split_result(call)
        handle = call.handle
        self._stub = stubs.stub(handle, note or ("failed" if call.failed else ""))
        old = stubs.STUB.match(text)
        was_pruned = old is not None and old[1] == handle
        if call.tool.lower() == "read" and not was_pruned:
            text = _without_line_numbers(text)
        lines = text.split("\n")
        if was_pruned:
            old_stub = lines.pop(0)
            self._stub = self._stub if note and lines else old_stub
        if lines and (warning := stubs.warning_on(lines[0])):
            self._stub += f"\n{warning}"
            if warning == lines[0]:
                del lines[0]
        # What an earlier pass listed, and by line, how many lines it left out there.
        self.old_names = ""
        if was_pruned and lines and (listed := stubs.NAMES.fullmatch(lines[-1])):
            self.old_names = listed[1]
            lines.pop()
        gaps = enumerate(map(stubs.GAP.fullmatch, lines if was_pruned else ()))
        self._old_gaps = {number: int(found[1]) for number, found in gaps if found}
        self._lines_gone = sum(self._old_gaps.values())
        self.long_lines = {n: line for n, line in enumerate(lines) if len(line) > LONG_LINE}
        for number, line in self.long_lines.items():
            lines[number] = stubs.cut_short(line, LONG_LINE_HEAD)
        self._lengthened: dict[int, str] = {}
        self.text = "\n".join(lines) if was_pruned or warning or self.long_lines else text
        self.offsets = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
        self._kept = bytearray(len(lines))
        self._names: dict[str, None] = {}
        self._our_words = stubs.words_of_cuts(self.text)
        self._size = len(self._stub) + len(self._instructions)
        self.cost = min(self._size, len(call.text))

    @property
    def is_whole(self) -> bool:
        return self.cost == len(self.call.text)

    def text_of(self, start: int, end: int) -> str:
        return self.text[self.offsets[start] : self.offsets[end] - 1]

    def keep_whole(self, room: int) -> int:
        """Like each `keep_`, does nothing unless it fits in `room`, and returns the added cost."""
        return self._resize(len(self.call.text), room) or 0

    def keep_lines(self, start: int, end: int, room: int) -> int | None:
        """None if they do not fit."""
        kept, offsets = self._kept, self.offsets
        if self.is_whole:
            return 0
        if end - start == len(kept) and not (self.long_lines or self.old_names):
            return self._keep_every_line(room)
        # From the kept line before these to the kept line after them.
        before, after = kept.rfind(1, 0, start) + 1, kept.find(1, end)
        after = len(kept) if after < 0 else after
        new = offsets[end] - offsets[start]
        new += self._gap_cost(before, start) + self._gap_cost(end, after)
        if kept.find(1, start, end) >= 0:
            old = sum(self._run_cost(*run.span()) for run in _RUN.finditer(kept, before, after))
        else:
            # A stub with no line needs no gap either.
            old = self._gap_cost(before, after) if after - before < len(kept) else 0
        if (added := self._resize(self._size + new - old, room)) is not None:
            kept[start:end] = b"\1" * (end - start)
        return added

    def keep_more_of(self, number: int, room: int) -> int:
        """As much of a long line as fits, if its head is kept."""
        if self.is_whole or not self._kept[number]:
            return 0
        line, head = self.long_lines[number], self.text_of(number, number + 1)
        if len(line) - len(head) > room:
            line = stubs.cut_short(line, LONG_LINE_HEAD + room)
        if added := self._resize(self._size + len(line) - len(head), room):
            self._lengthened[number] = line
        return added or 0

    def list_name(self, name: str, room: int) -> int:
        is_all_shown = 0 not in self._kept and not (self.long_lines or self.old_names)
        if self.is_whole or is_all_shown or name in self._our_words:
            return 0
        length = len(name) + 1 + (0 if self._names else _EMPTY_LIST_COST)
        if added := self._resize(self._size + length, room):
            self._names[name] = None
        return added or 0

    def unlist_name(self, name: str) -> int:
        """Returns the room that this frees."""
        if self.is_whole or name not in self._names:
            return 0
        del self._names[name]
        length = len(name) + 1 + (0 if self._names else _EMPTY_LIST_COST)
        return -(self._resize(self._size - length, 0) or 0)

    def render(self) -> str:
        if self.is_whole:
            return self.call.text
        kept = self._kept.copy()
        for number in self._old_gaps:
            kept[number] = 0
        parts = [self._stub]
        for run in _RUN.finditer(kept if any(kept) else b""):
            start, end = run.span()
            if kept[start]:
                parts += (
                    self._lengthened.get(n) or self.text_of(n, n + 1) for n in range(start, end)
                )
            else:
                mark = stubs.gap(sum(self._old_gaps.get(n, 1) for n in range(start, end)))
                parts.append(min(self.text_of(start, end), mark, key=len))
        if self._names:
            parts.append(stubs.names(self._names))
        return "\n".join(parts) + self._instructions

    def _keep_every_line(self, room: int) -> int | None:
        size = len(self._stub) + len(self._instructions) + self.offsets[-1]
        if (added := self._resize(size, room)) is not None:
            self._kept[:] = b"\1" * len(self._kept)
            self._names.clear()
        return added

    def _run_cost(self, start: int, end: int) -> int:
        if self._kept[start]:
            return self.offsets[end] - self.offsets[start]
        return self._gap_cost(start, end)

    def _gap_cost(self, start: int, end: int) -> int:
        """Lines that are no longer than their mark are shown in its place."""
        mark = stubs.gap(end - start + self._lines_gone)
        return min(self.offsets[end] - self.offsets[start], len(mark) + 1)

    def _resize(self, size: int, room: int) -> int | None:
        cost = min(size, len(self.call.text))
        if (added := cost - self.cost) > room:
            return None
        self._size, self.cost = size, cost
        return added


def _without_line_numbers(text: str) -> str:
    """Unless few lines have one: those are the file's own text."""
    bare, count = _LINE_NUMBER.subn("\n", f"\n{text}")
    return bare[1:] if count > 0.8 * text.count("\n") - 5 and count > 2 else text
