"""Reads a JSONC file, and edits a top-level list or object in it, leaving other bytes alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly

if TYPE_CHECKING:
    from json5.tokenizer import JSON5Token

_OPENING, _CLOSING = ("LBRACE", "LBRACKET"), ("RBRACE", "RBRACKET")
_BLANK = ("WHITESPACE", "LINE_COMMENT", "BLOCK_COMMENT")


@dataclass(frozen=True)
class Document:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_exactly(path))

    @cached_property
    def value(self) -> dict[str, Any]:
        if self.is_blank:
            return {}
        try:
            # Not json5's parser, which misreads an escaped backslash before `x` or `u`.
            value = json.loads(self._as_json())
        except json.JSONDecodeError as error:
            raise self._invalid(error.pos, error.msg.removesuffix(" at")) from error
        except (RecursionError, ValueError) as error:
            raise JevtuiError(f"{self.path}: a value is nested too deeply, or too long.") from error
        if not isinstance(value, dict):
            raise JevtuiError(f"{self.path}:1: the config should be one JSON object.")
        return value

    @property
    def is_blank(self) -> bool:
        return not self._tokens

    def with_first(self, key: str, members: Sequence[Any] | dict[str, Any]) -> Self:
        """Put members at the start of the list or object at `key`, which is made if need be."""
        text, tokens = self.text, self._tokens
        newline = "\r\n" if "\r\n" in text else "\n"
        if self.is_blank:
            separator = newline if text.strip(BYTE_ORDER_MARK) and not text.endswith("\n") else ""
            return replace(self, text=f"{text}{separator}{{}}{newline}").with_first(key, members)
        if isinstance(members, dict):
            brackets, written = "{}", [json.dumps({k: v})[1:-1] for k, v in members.items()]
        else:
            brackets, written = "[]", [json.dumps(member) for member in members]
        line = text[: tokens[1].index].rpartition("\n")[2]
        indent = line if line.isspace() else "  "
        listed = ",".join(f"{newline}{indent * 2}{member}" for member in written)
        if key in self.value:
            at = tokens[self._place_of(key) + 2].end
            addition = f"{listed}," if self.value[key] else listed
        else:
            whole = f'{newline}{indent}"{key}": {brackets[0]}{listed}{newline}{indent}{brackets[1]}'
            at, addition = tokens[0].end, whole + ("," if self.value else newline)
        return replace(self, text=text[:at] + addition + text[at:])

    def without(self, key: str, member: int | str) -> Self:
        """Take a position out of the list at `key`, or a name out of the object there."""
        if isinstance(member, str):
            return self._cut(*self._named(self._place_of(key) + 2, member, f"{key}.{member}"))
        return self._cut(*self._members(self._place_of(key) + 2)[member])

    def without_empty(self, key: str) -> Self:
        """Take out an empty list or object, unless it holds a comment."""
        if self.value.get(key) not in ([], {}):
            return self
        first = self._place_of(key)
        inside = self.text[self._tokens[first + 2].end : self._tokens[first + 3].index]
        return self if inside.strip() else self._cut(first, first + 3)

    def _cut(self, first: int, last: int) -> Self:
        """Take out one member with its comma and its line break, and no comment around it."""
        text, tokens = self.text, self._tokens
        before, after = text[: tokens[first].index], text[tokens[last].end :]
        if tokens[last + 1].type == "COMMA":
            after = text[tokens[last].end : tokens[last + 1].index] + text[tokens[last + 1].end :]
        elif tokens[first - 1].type == "COMMA":
            before = before[: tokens[first - 1].index] + before[tokens[first - 1].end :]
        ends_in_comment = "//" in text[tokens[first - 1].end : tokens[first].index]
        if not ends_in_comment or after.lstrip(" \t").startswith(("\n", "\r")):
            before = before.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        return replace(self, text=before + after)

    def _place_of(self, key: str) -> int:
        return self._named(0, key, key)[0]

    def _named(self, opening: int, name: str, label: str) -> tuple[int, int]:
        spans = self._members(opening)
        found = [span for span in spans if json.loads(self._tokens[span[0]].value) == name]
        if len(found) > 1:
            raise JevtuiError(f"{self.path}: {label} stands in it twice. Merge the two.")
        return found[0]

    def _members(self, opening: int) -> list[tuple[int, int]]:
        """The first and last token of each member of a list or an object."""
        spans, depth, first = [], 0, opening + 1
        for index, token in enumerate(self._tokens[opening:], start=opening):
            depth += (token.type in _OPENING) - (token.type in _CLOSING)
            if depth == 0 or (depth == 1 and token.type == "COMMA"):
                if index > first:
                    spans.append((first, index - 1))
                first = index + 1
            if depth == 0:
                break
        return spans

    def _as_json(self) -> str:
        """The text with spaces for its comments and trailing commas, so that positions stay."""
        text = [" "] * len(self.text)
        for token, following in zip_longest(self._tokens, self._tokens[1:]):
            if not (token.type == "COMMA" and following and following.type in _CLOSING):
                text[token.index : token.end] = token.value
        return "".join(text)

    @cached_property
    def _tokens(self) -> "list[JSON5Token]":
        # Imported late: it builds a grammar at import, and most commands read no such file.
        from json5.tokenizer import tokenize
        from json5.utils import JSON5DecodeError

        # To OpenCode a lone CR ends a comment, and to the tokenizer only LF does.
        tokens = tokenize(self.text.replace("\r", "\n"))
        try:
            return [token for token in tokens if token.type not in _BLANK]
        except JSON5DecodeError as error:
            cause, _, position = error.msg.rpartition(" at index ")
            raise self._invalid(int(position), cause) from error

    def _invalid(self, position: int, cause: str) -> JevtuiError:
        line = self.text.count("\n", 0, position) + 1
        return JevtuiError(f"{self.path}:{line}: this is not valid JSON: {cause}.")
