"""A conversation as the planner sees it, whichever host or file it comes from."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jevtui.features.compaction.stubs import HANDLE_LENGTH, STUB

CHARACTERS_PER_TOKEN = 4
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_PATH_KEYS = ("path", "filePath", "file_path")
_SUBJECT_KEYS = ("command", "pattern", *_PATH_KEYS, "url", "query", "description")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)")
# The tool of a `Call` whose text is what the call before it wrote. See `bodies.py`.
BODY = "written text"
# The parameter that stands in for that text.
PRUNED = "pruned"


class Said(NamedTuple):
    role: str
    text: str
    # The host repeats it after a summary.
    repeated: bool = False


class Call(NamedTuple):
    """A tool call. `text` is its result."""

    tool: str
    input: dict[str, Any]
    text: str
    failed: bool = False
    id: str = ""
    pinned: bool = False
    # Given where the id or the input that it was made from is gone.
    known_handle: str = ""

    @property
    def handle(self) -> str:
        if self.known_handle:
            return self.known_handle
        mark = STUB.match(str(self.input.get(PRUNED, "")))
        return mark[1] if mark else handle_of(self.id, self.input)

    @property
    def subject(self) -> str:
        return next((str(self.input[key]) for key in _SUBJECT_KEYS if key in self.input), "")

    @property
    def path(self) -> str:
        return next((str(self.input[key]) for key in _PATH_KEYS if self.input.get(key)), "")

    @property
    def patched_files(self) -> list[str]:
        if isinstance(files := self.input.get("files"), list):
            return list(strings_in(files))
        return _PATCHED_FILE.findall(str(self.input.get("patchText", "")))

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
