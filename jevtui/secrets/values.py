"""Finds secret values in text and replaces them with `[REDACTED:label]`.

One pass of RE2, which takes linear time, tells which formats occur. Most text holds none.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import re2

from jevtui.secrets.assignments import kind_of
from jevtui.secrets.commands import inert_pieces
from jevtui.secrets.formats import FORMATS, Match

if TYPE_CHECKING:
    from pydantic import JsonValue

_SHORTEST_SECRET = 8
_MAX_READINGS = 5
MARKER = re.compile(r"\[REDACTED:([a-z-]{1,30})\]")
_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_OPTIONS.log_errors = False


def scrub(text: str) -> str:
    """For what may be approved as a command: no marker hides an operator or a program."""
    return _scrub(text, is_data=False)


def scrub_data(text: str) -> str:
    """For what is only read or kept, where a password goes whole, whatever it is made of."""
    return _scrub(text, is_data=True)


def may_hide_code(text: str) -> bool:
    """Whether `scrub_data` covers what a shell could run. If so, it is no ground to approve."""
    return (scrubbed := scrub_data(text)) != text and scrubbed != scrub(text)


def _scrub(text: str, *, is_data: bool) -> str:
    # A marker can change how its neighbour reads, so the result is read again.
    for _ in range(_MAX_READINGS):
        if not (found := sorted(_secrets(text, is_data=is_data))):
            break
        parts: list[str] = []
        position = 0
        for start, index, stop in found:
            if start >= position:
                parts += text[position:start], f"[REDACTED:{FORMATS[index].label}]"
            position = max(position, stop)
        text = "".join(parts) + text[position:]
    return text


def scrub_json(value: "JsonValue", clean: Callable[[str], str] = scrub) -> "JsonValue":
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list):
        return [scrub_json(item, clean) for item in value]
    if isinstance(value, dict):
        return {clean(key): _scrub_member(key, item, clean) for key, item in value.items()}
    return value


def _scrub_member(key: str, value: "JsonValue", clean: Callable[[str], str]) -> "JsonValue":
    """A member is an assignment too: its key can be all that shows the value to be secret."""
    if isinstance(value, str) and len(key) < 100 and kind_of(key):
        name = f'"{key}": "'
        if (member := clean(f'{name}{value}"')).startswith(name):
            return member[len(name) : -1]
    return scrub_json(value, clean)


def find_secret(text: str) -> str | None:
    """The label of a value in the text that is certainly a secret, if there is one."""
    formats = (FORMATS[index] for _, index, _ in _secrets(text, is_data=False))
    return next((each.label for each in formats if each.certain), None)


def redact_values(text: str) -> str:
    """The content of a secret file with its names and structure, and none of its values."""
    # Imported late: few processes need its patterns, and all pay for this module's import.
    from jevtui.secrets.contents import redact_contents

    return scrub(redact_contents(text))


def _secrets(text: str, *, is_data: bool) -> Iterator[tuple[int, int, int]]:
    """The start, the format's index and the end of each."""
    if len(text) < _SHORTEST_SECRET:
        return
    if "[REDACTED:" in text:
        text = MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    # One byte for each character, so that a position in one is a position in the other.
    data = text.encode("latin-1", "replace")
    for index in sorted(_first_scan().Match(data) or ()):
        spans = FORMATS[index].read(text, _matches(index, data))
        if FORMATS[index].spans_syntax and not is_data:
            spans = (piece for a, b in spans for piece in inert_pieces(a, text[a:b]))
        for start, stop in spans:
            yield start, index, stop


def _matches(index: int, data: bytes) -> Iterator[Match]:
    # What follows the last group is read again, as it can start the next: `key=1&token=…`.
    pattern, position = _compiled(index), 0
    while match := pattern.search(data, position):
        yield match
        position = match.end(match.lastindex)


@cache
def _first_scan() -> Any:
    patterns = re2.Set.SearchSet(_OPTIONS)
    for each in FORMATS:
        patterns.Add((each.clue or each.pattern).encode())
    patterns.Compile()
    return patterns


@cache
def _compiled(index: int) -> Any:
    return re2.compile((FORMATS[index].before + FORMATS[index].pattern).encode(), _OPTIONS)
