"""Finds secret values in text and replaces them with `[REDACTED:label]`.

One pass of RE2, which takes linear time, tells which formats occur. Most text holds none.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import re2

from jevtui.secrets.assignments import kind_of
from jevtui.secrets.commands import inert_pieces, is_no_program
from jevtui.secrets.formats import FORMATS, Match
from jevtui.secrets.markers import MARKER, Found, Mark, merged, plain_marker, replace
from jevtui.secrets.placeholders import is_dummy_in_example, is_obvious_dummy, password_in_login

if TYPE_CHECKING:
    from pydantic import JsonValue

_SHORTEST_SECRET = 8
_MAX_READINGS = 5
_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_OPTIONS.log_errors = False
# With the default of 8 MB, the first scan keeps dropping the states that it has built.
_OPTIONS.max_mem = 64 << 20
# What a program prints of UTF-16 has a zero byte beside each letter.
_WIDE_TEXT = re.compile(r"[^\0](?:\0[^\0]){7,}+")
_CERTAIN = frozenset(each.label for each in FORMATS if each.certain)
_SETTING = re.compile(r"""(?:[A-Z_]{3}["']?[ \t]*(?:=|:-?)[ \t]*["']?|\w: +|\w = )\Z""")


def scrub(text: str) -> str:
    """For what may be approved as a command: no marker hides an operator or a program."""
    return replace(text, find_values(text, is_data=False))


def scrub_data(text: str) -> str:
    """For what is only read or kept, where a password goes whole, whatever it is made of."""
    return replace(text, secrets_in(text))


def may_hide_code(text: str) -> bool:
    """Whether `scrub_data` covers what a shell could run. If so, it is no ground to approve."""
    if not (found := secrets_in(text)):
        return False
    inert = {each[:2] for each in find_values(text, is_data=False)}
    return any(each[:2] not in inert for each in found)


def secrets_in(text: str, *, is_example: bool | None = None) -> list[Found]:
    """The values found, but for dummies.

    `is_example` says whether the text is a test or a document, and is None if that is not known.
    """
    return [each for each in find_values(text) if not is_dummy(text, each, is_example)]


def is_dummy(text: str, found: Found, is_example: bool | None) -> bool:
    if is_example is False or found.label in _CERTAIN:
        return False
    value = text[found.start : found.stop]
    if found.label == "basic-auth":
        value = password_in_login(value) or value
    if is_example:
        return is_dummy_in_example(value, text[max(0, found.start - 20) : found.start])
    # `DB_PASSWORD=secret123` may well be a real setting, however poor.
    is_setting = _SETTING.search(text, max(0, found.start - 20), found.start)
    return is_obvious_dummy(value) and not is_setting


def find_values(text: str, *, is_data: bool = True) -> list[Found]:
    """All that has the form of a secret, dummies included, in order."""
    found: list[Found] = []
    if "\0" in text:
        for run in _WIDE_TEXT.finditer(text):
            at = run.start()
            narrow = find_values(run[0][::2], is_data=is_data)
            found += (Found(at + 2 * a, at + 2 * b - 1, label) for a, b, label in narrow)
    # A marker can change how its neighbour reads, so the text is read again without the values.
    for _ in range(_MAX_READINGS):
        if not (new := merged(_read(text, is_data=is_data))):
            break
        found += new
        text = replace(text, new, lambda _, value: "\0" * len(value))
    return merged(found)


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
    return next((each.label for each in _read(text, is_data=False) if each.label in _CERTAIN), None)


def redact_values(text: str, mark: Mark = plain_marker) -> str:
    """The content of a secret file with its names and structure, and none of its values."""
    # Imported late: few processes need its patterns, and all pay for this module's import.
    from jevtui.secrets.contents import redact_contents

    text = redact_contents(text, mark)
    return replace(text, find_values(text, is_data=False), mark)


def _read(text: str, *, is_data: bool) -> Iterator[Found]:
    if len(text) < _SHORTEST_SECRET:
        return
    if "[REDACTED:" in text:
        text = MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    # One byte for each character, so that a position in one is a position in the other.
    data = text.encode("latin-1", "replace")
    for index in sorted(_first_scan().Match(data) or ()):
        spans = FORMATS[index].read(text, _matches(index, data))
        if FORMATS[index].may_be_program and not is_data:
            spans = ((a, b) for a, b in spans if is_no_program(text[a:b]))
        if FORMATS[index].spans_syntax and not is_data:
            spans = (piece for a, b in spans for piece in inert_pieces(a, text[a:b]))
        for start, stop in spans:
            yield Found(start, stop, FORMATS[index].label)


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
