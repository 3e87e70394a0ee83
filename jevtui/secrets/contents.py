"""Redacts the content of a file that is known to be secret, keeping its names and structure.

Only what is recognised as a name, a line's prefix or punctuation is kept. The rest goes.
"""

import re
from collections.abc import Callable
from functools import partial

from jevtui.secrets.markers import Mark
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.randomness import is_generated

_LINE = re.compile(r"[^\r\n]+")
# As the read and grep tools, `cat -n` and `grep -n` number their lines.
_NUMBER = re.compile(r"\ufeff?(?: {0,8}(?:Line )?\d{1,6}(?:[:|] ?|\t|→|-(?=\w+=)))?")
_PATH = re.compile(r"([^:=\"'{]{1,300}?)(?::\d{1,6}:|-\d{1,6}-|:)")
_LEAD = re.compile(r"\s*+(?:(?:[-+#;>]|//(?= ))\s*+){0,3}(?:(?:export|set|declare -\w{1,3}) +)?")
_ASSIGNMENT = re.compile(r"([\w./-]{1,120}+(?::_\w{1,20}+)?)(\s*+=\s*+|:\s++|:$)(.*)")
_SECTION = re.compile(r"\[\[?([\w. \"-]{1,120})\]\]?")
_ARMOUR = re.compile(r"-----(?:BEGIN|END) [A-Z0-9 ]{1,45}-----|---|\.\.\.")
_BLOCK = re.compile(r"[|>][+-]?\d?")
_JSON_TOKEN = re.compile(
    r"""\[REDACTED:[\w-]+\]|"((?:[^"\\]|\\.)*+)"(\s*+:)?|".*|[^\s{}\[\],][^{}\[\],]*+"""
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_NAME_CHARACTERS = re.compile(r"[\w./: \"-]{1,120}", re.ASCII)


def redact_contents(text: str, mark: Mark) -> str:
    reader = _Reader(partial(mark, "value"))
    return _LINE.sub(lambda line: reader.redact(line[0]), text)


class _Reader:
    """Remembers when a value goes on past its line, where its parts could pass for names."""

    def __init__(self, hide: Callable[[str], str]) -> None:
        self._hide = hide
        self._closing = ""
        self._block_indent: int | None = None
        self._is_continued = False

    def redact(self, line: str) -> str:
        start = _prefix_length(line)
        content = line[start:].strip()
        if not content:
            return line
        indent = len(line) - start - len(line[start:].lstrip())
        is_value = self._is_inside_value(content, indent)
        kept = self._hide(content) if is_value else self._read(content, indent)
        self._is_continued = content.endswith("\\")
        return line[: start + indent] + kept + line[start + indent + len(content) :]

    def _is_inside_value(self, content: str, indent: int) -> bool:
        if self._closing:
            if _closes(content, self._closing):
                self._closing = ""
            return True
        if self._block_indent is not None and indent > self._block_indent:
            return True
        self._block_indent = None
        return self._is_continued

    def _read(self, content: str, indent: int) -> str:
        if _ARMOUR.fullmatch(content):
            return content
        if (section := _SECTION.fullmatch(content)) and _is_name(section[1]):
            return content if '"' not in section[1][:1] else _redact_json(content, self._hide)
        lead = _end_of(_LEAD, content)
        rest = content[lead:]
        if not rest:
            return content
        if rest[0] in '{}[]"':
            return content[:lead] + _redact_json(rest, self._hide)
        if not (assignment := _assignment(rest)):
            return content[:lead] + self._hide(rest)
        name, sign, value = assignment.groups()
        if _BLOCK.fullmatch(value) and sign[0] == ":":
            self._block_indent = indent
        elif value not in ("", '""', "''", "{", "[", "{}", "[]"):
            quote = next((q for q in ('"""', "'''", '"', "'", "`") if value.startswith(q)), "")
            if quote and not _closes(value[len(quote) :], quote):
                self._closing, quote = quote, ""
            if not value.endswith(quote):
                quote = ""
            value = f"{quote}{self._hide(value.removeprefix(quote).removesuffix(quote))}{quote}"
        return f"{content[:lead]}{name}{sign}{value}"


def _end_of(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _prefix_length(line: str) -> int:
    if (numbered := _end_of(_NUMBER, line)) > 1 or not (path := _PATH.match(line, numbered)):
        return numbered
    is_path = "." in path[1] or "/" in path[1]
    if is_path and is_secret_path(path[1]) and not is_generated(path[1].rpartition("/")[2]):
        return path.end()
    # `host:5432:db:user:password` has the same shape, so a name must follow.
    has_line_number = path.end() - path.end(1) > 1
    if has_line_number and _is_name(path[1]) and _assignment(line[path.end() :].lstrip()):
        return path.end()
    return numbered


def _closes(text: str, quote: str) -> bool:
    return quote in text.replace("\\\\", "").replace(f"\\{quote[0]}", "")


def _assignment(text: str) -> re.Match[str] | None:
    match = _ASSIGNMENT.fullmatch(text)
    if not match or not _is_name(match[1]):
        return None
    name, sign, value = match.groups()
    is_padding = sign == "=" and not value.strip("=")
    is_variable = name.isupper() and ("_" in name or len(match[0]) % 4 != 0)
    return None if is_padding and not is_variable else match


def _is_name(text: str) -> bool:
    """Whether it is made of words, as a name is and a key is not."""
    if not _NAME_CHARACTERS.fullmatch(text):
        return False
    words = _WORD.findall(text)
    numbers = [word for word in words if word.isdigit()]
    scraps = sum(len(word) < 3 for word in words)
    return (
        len(numbers) < min(3, len(words))
        and all(len(number) < 5 for number in numbers)
        and all(len(word) < 21 for word in words)
        and scraps <= 2 + len(re.findall(r"[^A-Za-z0-9]", text))
    )


def _redact_json(text: str, hide: Callable[[str], str]) -> str:
    def redact(token: re.Match[str]) -> str:
        string, colon = token.groups()
        if string is None:
            return hide(token[0])
        if not string or (colon and _is_name(string)):
            return token[0]
        return f'"{hide(string)}"{colon or ""}'

    return _JSON_TOKEN.sub(redact, text)
