"""Words a config's mistakes: file, line, cause and a suggestion."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from tomlkit.items import AoT, Table

from jevtui.settings import models

_MARKER = "jevtui-mistake-is-here"
_KNOWN_BY_ANOTHER_NAME = {"deny": "refuse", "mode": "onApprove and onRefuse"}


def describe_mistakes(error: ValidationError, text: str, path: Path) -> str:
    lines: dict[str, str] = {}
    for mistake in error.errors():
        line, keys = _locate(text, mistake["loc"])
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
        # A value that fits no type of a union is reported once for each.
        lines.setdefault(name + mistake["type"][:7], f"{path}:{line}: {name}: {_cause(mistake)}")
    return "\n".join(lines.values())


def _cause(mistake: ErrorDetails) -> str:
    location = mistake["loc"]
    if mistake["type"] == "missing":
        return f"{location[-1]} is missing."
    if mistake["type"] == "extra_forbidden":
        key, known = str(location[-1]), _keys_beside(location)
        if key in _KNOWN_BY_ANOTHER_NAME and location[-2:-1] in [
            ("approvals",),
            ("minConfidence",),
        ]:
            return f"unknown key. Use {_KNOWN_BY_ANOTHER_NAME[key]}."
        if key in _keys_beside(("approvals", key)):
            return "unknown key here. It belongs under [approvals]."
        return "unknown key." + (_suggest(key, known) or f" Known here: {', '.join(known)}.")
    if mistake["type"] == "model_type":
        return f"should be a table, not {mistake['input']!r}."
    message = mistake["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if mistake["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", message)
        return f"{message}, not {mistake['input']!r}.{_suggest(str(mistake['input']), choices)}"
    return f"{message}."


def _suggest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _keys_beside(location: Sequence[str | int]) -> list[str]:
    kind: Any = models.Settings
    for key in location[:-1]:
        if arguments := get_args(kind):
            kind = arguments[-1]
        else:
            kind = next(f.annotation for f in kind.model_fields.values() if f.alias == key)
    return [field.alias for field in kind.model_fields.values()]


def _locate(text: str, location: Sequence[str | int]) -> tuple[int, list[str | int]]:
    """The line of a value, and the keys that lead to it.

    No TOML parser gives positions, but tomlkit keeps the layout: mark the value and look.
    """
    document = tomlkit.parse(text)
    parent: Any = None
    item: Any = document
    keys: list[str | int] = []
    key: Any
    for key in location:
        if not (isinstance(key, int) or (isinstance(item, dict) and key in item)):
            break
        parent, item = item, item[key]
        keys.append(key)
    key = keys[-1]
    while isinstance(item, AoT) or (isinstance(item, Table) and item.is_super_table()):
        key = 0 if isinstance(item, AoT) else next(iter(item))
        parent, item = item, item[key]
    if isinstance(item, Table):
        item.comment(_MARKER)
    else:
        parent[key] = _MARKER
    before, found, _ = document.as_string().partition(_MARKER)
    return (before.count("\n") + 1 if found else 1), keys
