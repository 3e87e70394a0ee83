"""The lines that are kept of one result, and what they cost with their marks."""

import re
from itertools import accumulate

from jevtui.features.compaction.history import Call
from jevtui.features.compaction.stubs import GAP, STUB, cut_short, gap, stub, warning_on

LONG_LINE = 400
LONG_LINE_HEAD = 240
_GAP_START = b"\1\0"
_RUN = re.compile(rb"\x00+|\x01+")


class Excerpt:
    """Starts as the stub alone. `cost` is never less than the length of `render()`."""

    def __init__(self, call: Call, note: str = "") -> None:
        self.call = call
        self.lines = call.text.split("\n")
        self._stub = stub(call.handle, note or ("failed" if call.failed else ""))
        old = STUB.fullmatch(self.lines[0])
        was_pruned = old is not None and old[1] == call.handle
        if was_pruned:
            old_stub = self.lines.pop(0)
            self._stub = self._stub if note and self.lines else old_stub
        if self.lines and (warning := warning_on(self.lines[0])):
            self._stub += f"\n{warning}"
            if warning == self.lines[0]:
                del self.lines[0]
        # By line: how many lines an earlier pass left out there.
        gaps = enumerate(map(GAP.fullmatch, self.lines if was_pruned else ()))
        self._old_gaps = {number: int(found[1]) for number, found in gaps if found}
        self.long_lines: dict[int, str] = {}
        if len(call.text) > LONG_LINE and max(map(len, self.lines), default=0) > LONG_LINE:
            self.long_lines = {
                n: each for n, each in enumerate(self.lines) if len(each) > LONG_LINE
            }
            for number, line in self.long_lines.items():
                self.lines[number] = cut_short(line, LONG_LINE_HEAD)
        self.offsets = [0, *accumulate(map(len, self.lines))]
        self._gap_cost = len(gap(len(self.lines) + sum(self._old_gaps.values()))) + 1
        # Line n is at n + 1, between two ends that count as kept.
        self._kept = bytearray(b"\1" + bytes(len(self.lines)) + b"\1")
        self._size = len(self._stub) + self._gap_cost
        self.cost = min(len(self._stub), len(call.text))

    @property
    def is_whole(self) -> bool:
        return self.cost == len(self.call.text)

    def keep_whole(self, room: int) -> int:
        """Like each `keep_`, does nothing unless it fits in `room`, and returns the added cost."""
        return self._resize(len(self.call.text), room) or 0

    def keep_lines(self, start: int, end: int, room: int) -> int:
        kept, offsets = self._kept, self.offsets
        missing = kept.count(0, start + 1, end + 1)
        if not missing or self.is_whole:
            return 0
        if missing == end - start:
            length = offsets[end] - offsets[start]
        else:
            length = sum(len(self.lines[n]) for n in range(start, end) if not kept[n + 1])
        gaps = (not kept[end + 1]) - kept.count(_GAP_START, start, end + 2)
        added = self._resize(self._size + length + missing + gaps * self._gap_cost, room)
        if added is None:
            return 0
        kept[start + 1 : end + 1] = b"\1" * (end - start)
        return added

    def keep_more_of(self, number: int, room: int) -> int:
        """As much of a long line as fits, if its head is kept."""
        if self.is_whole or not self._kept[number + 1]:
            return 0
        whole, shown = self.long_lines[number], self.lines[number]
        fits = len(whole) - len(shown) <= room
        self.lines[number] = whole if fits else cut_short(whole, LONG_LINE_HEAD + room)
        return self._resize(self._size + len(self.lines[number]) - len(shown), room) or 0

    def render(self) -> str:
        if self.is_whole:
            return self.call.text
        kept = self._kept[1:-1]
        for number in self._old_gaps:
            kept[number] = 0
        if not any(kept):
            return self._stub
        parts = [self._stub]
        for run in _RUN.finditer(kept):
            start, end = run.span()
            if kept[start]:
                parts += self.lines[start:end]
                continue
            count = end - start
            if self._old_gaps:
                count = sum(self._old_gaps.get(number, 1) for number in range(start, end))
            mark = gap(count)
            is_tiny = self.offsets[end] - self.offsets[start] + count <= len(mark) + 1
            parts += self.lines[start:end] if is_tiny else [mark]
        return "\n".join(parts)

    def _resize(self, size: int, room: int) -> int | None:
        cost = min(size, len(self.call.text))
        if (added := cost - self.cost) > room:
            return None
        self._size, self.cost = size, cost
        return added
