"""The marks that stand in for pruned text. They are short, because a history has hundreds."""

import re
from collections.abc import Iterable

HANDLE_LENGTH = 6
STUB = re.compile(rf"\[pruned[a-z ,]{{0,40}}; jev_recall ([0-9a-z]{{{HANDLE_LENGTH}}})\]")
GAP = re.compile(r"\[…(\d{1,9})\]")
NAMES = re.compile(r"\[…names: ([^\]\n]*)\]")
_LINE_END = re.compile(r"\[…(\d{1,9}) chars\]")
# A gap fills its line, which in a diff or a replacement may have a sign or an indent.
_MARK = re.compile(
    rf"(?m){STUB.pattern}|^[+ \t]*{GAP.pattern}(?=\r?$)|{_LINE_END.pattern}|\[…names: [^\]\n]*\]?"
)
_RECALLED = re.compile(r"(?m)^\[recalled from (\S+)\]$")
_WARNING = re.compile(r"\[jev[^\n]{0,600}")


def stub(handle: str, note: str = "") -> str:
    return f"[pruned, {note}; jev_recall {handle}]" if note else f"[pruned; jev_recall {handle}]"


def recalled(tool: str) -> str:
    return f"[recalled from {tool}]"


def recalled_from(text: str) -> list[str]:
    """The tools that `jev_recall` names in its result: several, if it recalled one of its own."""
    return _RECALLED.findall(text)


def gap(lines: int) -> str:
    return f"[…{lines}]"


def names(listed: Iterable[str]) -> str:
    return f"[…names: {' '.join(listed)}]"


def cut_short(line: str, length: int) -> str:
    missing = len(line) - length
    if earlier := _LINE_END.search(line, max(0, len(line) - 20)):
        length = min(length, earlier.start())
        missing = earlier.start() - length + int(earlier[1])
    return f"{line[:length]}[…{missing} chars]"


def words_of_cuts(text: str) -> set[str]:
    """The words in the marks of cut lines, which the result itself never held."""
    return {word for count in _LINE_END.findall(text) for word in (count, "chars")}


def find_stub(text: str) -> str | None:
    """The first mark of pruning in `text`. Written to a file, it would replace real content."""
    match = _MARK.search(text)
    return match[0].lstrip("+ \t") if match else None


def warning_on(text: str) -> str:
    """What a guard of ours put before a result. No part of the result is shown without it."""
    match = _WARNING.match(text)
    return match[0] if match else ""
