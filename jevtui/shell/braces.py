"""Brace expansion: `{a,b}` and `{1..9}`."""

import re
from math import prod

from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.syntax import Misread
from jevtui.shell.words import TOKEN, UNKNOWN

_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*|-?\w+\.\.-?\w+(?:\.\.-?\d+)?)\}")
_ZSH_RANGE = re.compile(r"\{[^{}]\.\.[^{}]\}")


def expand_braces(call: Call, field: str) -> list[str]:
    if ".." in field:
        # Only the ends of a range are followed, but the shell makes every word of it.
        count = prod(map(_length, _ALTERNATIVES.findall(field)))
        call.shell.budget.spend(words=count - 1)
    done, pending = [], [field]
    while pending:
        word = pending.pop()
        if not (match := _ALTERNATIVES.search(word)):
            if re.search(r"\{.*,.*\}", word[:2000]):
                raise Misread
            done.append(word)
            continue
        choices = match[1].split(",") if "," in match[1] else _sequence(match[1])
        call.shell.budget.spend(len(word) * len(choices), len(choices))
        pending += [
            word[: match.start()] + choice + word[match.end() :] for choice in choices[::-1]
        ]
    return done


def _length(braced: str) -> int:
    if "," in braced:
        return braced.count(",") + 1
    first, last, step = [*braced.split(".."), "1"][:3]
    if not all(re.fullmatch(r"-?[0-9]{1,19}", bound) for bound in (first, last, step)):
        return abs(ord(last[0]) - ord(first[0])) + 1
    return abs(int(last) - int(first)) // (abs(int(step)) or 1) + 1


def _sequence(bounds: str) -> list[str]:
    # A number in the middle of a range has the same operations as those at its ends.
    first, last, *_ = bounds.split("..")
    if first.isdigit() and last.isdigit():
        return [first, TOKEN, last]
    return [first, UNKNOWN, last]


def check_braces(call: Call, word: str, alternatives: list[str]) -> None:
    if call.shell.dialect is Dialect.ZSH:
        has_empty = len(alternatives) > 1 and "" in alternatives
        has_range = any(
            not each[1].isalnum() or not each[-2].isalnum() for each in _ZSH_RANGE.findall(word)
        )
        differs = has_empty or has_range or closes_a_group(word)
    else:
        differs = len(alternatives) > 1
    if differs:
        call.differs("braces")


def closes_a_group(word: str) -> bool:
    """zsh needs no `;` before the `}` that ends a group."""
    return word.endswith("}") and word.count("}") > word.count("{")
