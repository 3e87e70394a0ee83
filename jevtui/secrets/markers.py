"""The text that takes a secret's place: `[REDACTED:label]`, or for the agent a tagged one."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

# Sixteen consonants, so that no tag is a word and no label can be taken for one.
_TAG_LETTERS = "bcdfghjkmnpqrstv"
_HEX_TO_TAG = str.maketrans("0123456789abcdef", _TAG_LETTERS)
MARKER = re.compile(rf"\[REDACTED:([a-z-]{{1,30}}?)(?:-([{_TAG_LETTERS}]{{8}}))?\]")

# Makes a marker from a label and the value that it hides.
Mark = Callable[[str, str], str]


class Found(NamedTuple):
    """The place of a secret in a text."""

    start: int
    stop: int
    label: str


def plain_marker(label: str, _value: str) -> str:
    return f"[REDACTED:{label}]"


class Tagger:
    """Gives each value a tag of its own, which tells nothing about it to one who lacks the key."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def tag(self, value: str) -> str:
        data = value.encode(errors="surrogatepass")
        digest = hashlib.blake2b(data, key=self._key, digest_size=4)
        return digest.hexdigest().translate(_HEX_TO_TAG)

    def mark(self, label: str, value: str) -> str:
        return value if MARKER.fullmatch(value) else f"[REDACTED:{label}-{self.tag(value)}]"


def tagged_markers(text: str) -> list[str]:
    return [marker[0] for marker in MARKER.finditer(text) if marker[2]]


def replace(text: str, found: Iterable[Found], mark: Mark = plain_marker) -> str:
    """`found` is in order, and nothing in it overlaps."""
    parts: list[str] = []
    position = 0
    for start, stop, label in found:
        parts += text[position:start], mark(label, text[start:stop])
        position = stop
    return "".join(parts) + text[position:]


def merged(found: Iterable[Found]) -> list[Found]:
    """In order, with those that overlap joined under the first one's label."""
    result: list[Found] = []
    for each in sorted(found, key=lambda each: each.start):
        if not result or each.start >= result[-1].stop:
            result.append(each)
        elif each.stop > result[-1].stop:
            result[-1] = result[-1]._replace(stop=each.stop)
    return result
