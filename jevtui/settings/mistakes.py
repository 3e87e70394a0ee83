"""Words a config's mistakes: file, line, cause and a suggestion."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from tomlkit.items import AoT, Table

from jevtui.settings.schema import fields_of, spelled_out, table_at

_MARKER = "jevtui-mistake-is-here"
_SHORTHANDS = {"true, false": False, "a number": 0.5, "a text": "text"}
_KNOWN_BY_ANOTHER_NAME = {"deny": "refuse", "mode": "onApprove and onRefuse"}


def describe_bad_toml(error: tomllib.TOMLDecodeError, text: str, path: Path | None) -> str:
    if not path:
        return "It would not be valid TOML."
    lines = text.split("\n")
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    line = int(place[1]) if place else len(text.splitlines())
    found = lines[line - 1][int(place[2]) - 1 :][:1] if place else ""
    # A word processor's quotes and spaces look just like the right ones.
    odd = "" if found.isascii() else f". That is a {unicodedata.name(found, 'stray sign').lower()}."
    if re.search("\r(?!\n)", lines[line - 1] + "\n"):
        odd = ". Save it with LF or CRLF line endings."
    return f"{path}:{line}: this is not valid TOML: {error}{odd}"


def describe_mistakes(error: ValidationError, text: str, path: Path | None) -> str:
    """Without a path the text is a draft, whose lines nobody can look up."""
    lines: dict[str, str] = {}
    for mistake in error.errors():
        line, keys = _locate(text, mistake["loc"])
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
        place = f"{path}:{line}: " if path else ""
        # A value that fits no type of a union is reported once for each.
        lines.setdefault(name + mistake["type"][:7], f"{place}{name}: {cause_of(mistake)}")
    return "\n".join(lines.values())


def cause_of(mistake: ErrorDetails) -> str:
    location = mistake["loc"]
    if mistake["type"] == "missing":
        return f"{location[-1]} is missing."
    if mistake["type"] == "extra_forbidden":
        key, known = str(location[-1]), _keys_at(location[:-1])
        if key in _KNOWN_BY_ANOTHER_NAME and location[-2:-1] in [
            ("approvals",),
            ("minConfidence",),
        ]:
            return f"unknown key. Use {_KNOWN_BY_ANOTHER_NAME[key]}."
        if key in _keys_at([]) and len(location) > 1:
            return "unknown key here. It belongs at the top of the file, above the first table."
        if key in _keys_at(["approvals"]) and key != "enabled":
            return "unknown key here. It belongs under [approvals]."
        return "unknown key." + (_suggest(key, known) or f" Known here: {', '.join(known)}.")
    if mistake["type"] == "model_type":
        keys = [str(key) for key in location]
        forms = [form for form, sample in _SHORTHANDS.items() if spelled_out(keys, sample)]
        table = f"a table with any of {', '.join(_keys_at(location))}"
        return f"should be {' or '.join([*forms, table])}, not {mistake['input']!r}."
    message = mistake["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if mistake["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", message)
        return f"{message}, not {mistake['input']!r}.{_suggest(str(mistake['input']), choices)}"
    return f"{message}."


def _suggest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _keys_at(location: Sequence[str | int]) -> list[str]:
    return list(fields_of(table)) if (table := table_at(location)) else []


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
        if not (isinstance(item, list) and isinstance(key, int)) and not (
            isinstance(item, dict) and key in item
        ):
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
