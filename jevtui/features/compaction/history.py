"""A conversation as the planner sees it, whichever host or file it comes from."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from jevtui.features.compaction.stubs import HANDLE_LENGTH

CHARACTERS_PER_TOKEN = 4
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_SUBJECT_KEYS = ("command", "pattern", "path", "filePath", "url", "query", "description")


class Said(NamedTuple):
    role: str
    text: str


class Call(NamedTuple):
    """A tool call with its result, which is the only text that is ever pruned."""

    tool: str
    input: dict[str, Any]
    text: str
    failed: bool = False
    id: str = ""
    pinned: bool = False

    @property
    def handle(self) -> str:
        return handle_of(self.id, self.input)

    @property
    def subject(self) -> str:
        return next((str(self.input[key]) for key in _SUBJECT_KEYS if key in self.input), "")

    @property
    def path(self) -> str:
        return str(self.input.get("path") or self.input.get("filePath") or "")

    @property
    def arguments(self) -> str:
        return "\n".join(strings_in(self.input))


Entry = Said | Call


def handle_of(call_id: str, arguments: object) -> str:
    """What `jev_recall` knows a result by. Some providers repeat ids; a fork keeps them."""
    # ASCII only: a broken character is stored in one way and sent in another.
    text = json.dumps([call_id, arguments], sort_keys=True, ensure_ascii=False)
    digest = hashlib.sha256(text.encode("ascii", "ignore")).digest()
    return "".join(_DIGITS[byte % len(_DIGITS)] for byte in digest[:HANDLE_LENGTH])


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def tokens(characters: int) -> int:
    return characters // CHARACTERS_PER_TOKEN
