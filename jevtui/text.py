"""Making untrusted text safe and short enough to show."""

import re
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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
