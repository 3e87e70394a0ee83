"""Making untrusted text safe and short enough to show."""

import re
import time
import unicodedata

_NOT_PLAIN_ASCII = re.compile(r"[^\n\t -~]")
_INVISIBLE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


def visible(text: str) -> str:
    """Spell out control characters and direction overrides, which a terminal would obey."""
    return _NOT_PLAIN_ASCII.sub(_spell_if_invisible, text)


def _spell_if_invisible(match: re.Match[str]) -> str:
    if unicodedata.category(match[0]) in _INVISIBLE_CATEGORIES:
        return match[0].encode("unicode_escape").decode()
    return match[0]


def one_line(text: str) -> str:
    return visible(text.strip()).replace("\n", " ⏎ ").replace("\t", " ")


def elide(text: str, limit: int, tail: int = 0) -> str:
    """Cut to `limit` characters, marking the cut and keeping the last `tail` of them."""
    if len(text) <= limit:
        return text
    return f"{text[: limit - tail - 1]}…{text[len(text) - tail :]}"


def ago(milliseconds: float) -> str:
    """How long ago an epoch time was, in at most four characters."""
    seconds = max(0, time.time() - milliseconds / 1000)
    for unit, length in (("y", 365 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return "now"


def compact(number: float) -> str:
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size:
            return f"{number / size:.{int(number < 10 * size)}f}{suffix}"
    return f"{number:.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: float) -> str:
    for unit, length in (("GB", 2**30), ("MB", 2**20), ("KB", 2**10)):
        if size >= length:
            return f"{size / length:,.{int(size < 10 * length)}f} {unit}"
    return counted(int(size), "byte")
