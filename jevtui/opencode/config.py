"""Adds and removes jevtui's rules in OpenCode's JSONC config, leaving every other byte alone."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import json5
from json5.tokenizer import JSON5Token, tokenize
from json5.utils import JSON5DecodeError

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK

HostRule = Mapping[str, str]
_KEY = "permissions"
_OPENING, _CLOSING = ("LBRACE", "LBRACKET"), ("RBRACE", "RBRACKET")
_BLANK = ("WHITESPACE", "LINE_COMMENT", "BLOCK_COMMENT")


def config_file(folder: Path) -> Path:
    """The file that OpenCode reads first, so that rules in it come before all others."""
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    return commented if commented.exists() and not plain.exists() else plain


def rules_in(text: str, path: Path) -> list[Any] | None:
    """The config's permission rules, or None if it has no such key."""
    if not _tokens(text, path):
        return None
    try:
        document = json5.loads(_without_mark(text))
    except JSON5DecodeError as error:
        raise _invalid(error, text, path) from error
    if not isinstance(document, dict):
        raise JevtuiError(f"{path}:1: the config should be one JSON object.")
    if not isinstance(document.get(_KEY, []), list):
        raise JevtuiError(f"{path}: {_KEY} should be a list of rules.")
    return document.get(_KEY)


def with_rules_first(text: str, rules: Sequence[HostRule], path: Path) -> str:
    existing = rules_in(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    if not (tokens := _tokens(text, path)):
        separator = newline if text.strip(BYTE_ORDER_MARK) and not text.endswith("\n") else ""
        return with_rules_first(f"{text}{separator}{{}}{newline}", rules, path)
    line = text[: tokens[1].index].rpartition("\n")[2]
    indent = line if line.isspace() else "  "
    listed = ",".join(f"{newline}{indent * 2}{json.dumps(rule)}" for rule in rules)
    if existing is None:
        addition = f'{newline}{indent}"{_KEY}": [{listed}{newline}{indent}]'
        at, addition = tokens[0].end, addition + ("," if len(tokens) > 2 else newline)
    else:
        at, addition = tokens[_key_index(tokens) + 2].end, listed + ("," if existing else "")
    changed = text[:at] + addition + text[at:]
    if rules_in(changed, path) != [*rules, *(existing or [])]:
        raise JevtuiError(f"{path}: {_KEY} stands in it twice. Merge the two lists.")
    return changed


def without_rules(text: str, rules: Sequence[HostRule], path: Path, *, drop_key: bool) -> str:
    """Remove the first occurrence of each rule; with `drop_key`, also a list that is left empty."""
    for rule in rules:
        existing = rules_in(text, path) or []
        if rule in existing:
            tokens = _tokens(text, path)
            first = _key_index(tokens) + 3
            for _ in range(existing.index(rule)):
                first = _value_end(tokens, first) + 2
            text = _cut(text, tokens, first, _value_end(tokens, first))
    if drop_key and rules_in(text, path) == []:
        tokens = _tokens(text, path)
        key = _key_index(tokens)
        if not text[tokens[key + 2].end : tokens[key + 3].index].strip():
            text = _cut(text, tokens, key, key + 3)
    return text


def _cut(text: str, tokens: list[JSON5Token], first: int, last: int) -> str:
    """Take out one member with its comma and its line break, and no comment around it."""
    before, after = text[: tokens[first].index], text[tokens[last].end :]
    if tokens[last + 1].type == "COMMA":
        after = text[tokens[last].end : tokens[last + 1].index] + text[tokens[last + 1].end :]
    elif tokens[first - 1].type == "COMMA":
        before = before[: tokens[first - 1].index] + before[tokens[first - 1].end :]
    ends_in_comment = "//" in text[tokens[first - 1].end : tokens[first].index]
    if ends_in_comment and not after.lstrip(" \t").startswith(("\n", "\r")):
        return before + after
    return before.rstrip(" \t").removesuffix("\n").removesuffix("\r") + after


def _key_index(tokens: list[JSON5Token]) -> int:
    index = 1
    while tokens[index].value.strip("\"'") != _KEY:
        index = _value_end(tokens, index + 2) + 2
    return index


def _value_end(tokens: list[JSON5Token], start: int) -> int:
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index].type in _OPENING) - (tokens[index].type in _CLOSING)
        if depth == 0 and tokens[index].type not in ("MINUS", "PLUS"):
            break
    return index


def _tokens(text: str, path: Path) -> list[JSON5Token]:
    try:
        return [token for token in tokenize(_without_mark(text)) if token.type not in _BLANK]
    except JSON5DecodeError as error:
        raise _invalid(error, text, path) from error


def _without_mark(text: str) -> str:
    # A space keeps every position the same.
    return " " + text[1:] if text.startswith(BYTE_ORDER_MARK) else text


def _invalid(error: JSON5DecodeError, text: str, path: Path) -> JevtuiError:
    line = text.count("\n", 0, getattr(error, "index", None) or len(text)) + 1
    return JevtuiError(f"{path}:{line}: this is not valid JSON. Mend it, then try again.")
