"""Finds the values that only another line, or another member of their object, shows to be secret.

A listing may number these lines, and a search or a diff may put a prefix before each.
"""

import re
from collections.abc import Iterator

from jevtui.secrets.assignments import Kind, is_real, kind_of
from jevtui.secrets.commands import Span
from jevtui.secrets.randomness import is_random
from jevtui.secrets.whole_values import (
    is_passphrase,
    is_plainly_secret,
    is_whole_value,
    may_be_value,
    whole_value,
)

# A diff's sign; `12: ` and `  12\t`; `a.py-12-` and `a.py:`; what `git blame` shows.
_PREFIX = (
    r"(?:[-+]|[<>] | *(?:Line )?\d+(?:[-:|\t?]| [|?])|[^\s:\"']+?(?::\d+:|-\d+-)|[\w./-]+\.\w+[-:]"
    r"|\^?[0-9a-f]{7,40} [^\n]*?\d\))?"
)
_LINE_END = r"[ \t]*(?:(?:#|//)[^\n]*)?(?:\r?\n|\\n)"
# Two empty lines or comments may stand in between.
NEXT_LINE = rf"(?:{_LINE_END}{_PREFIX}){{1,3}}[ \t]*"
# In a diff, the old value's lines stand between a name and its new value.
NEXT_ADDED_LINE = rf"{_LINE_END}(?:-[^\n]*\n){{1,3}}\+[ \t]*"

_LONGEST = 4000
_QUOTED = re.compile(
    rf"""(?<=(["'`]))((?:(?!\1)[^\\\n\0]|\\(?!\1).){{6,{_LONGEST}}}+)\\?\1(?![ \t]*:)"""
)
_ALONE = re.compile(rf"""[^\s"'`\\<\0]{{6,{_LONGEST}}}+(?<!:)(?=[ \t]*(?:[\r\n<]|\Z| #))""")
_WORDS_ALONE = re.compile(r"\w{1,30}+(?: [\w!]{1,30}+){1,23}+(?=[ \t]*(?:[\r\n]|\Z))")
# A long value may be cut into several literals, which the language joins.
_NEXT_LITERAL = re.compile(r"""["'](?: ?[+\\])?\r?\n[ \t]*+(?:\+ )?["']([\w+/=.-]{8,}+)["']""")
_ONLY_LISTED = re.compile(r"""["'],(?![\s\S]*(?:default|value))""")
_CODE = re.compile(r"[(\[{]|[,;]$|^[!&*][\w-]+$")
_OBJECT_REACH = 400
_OBJECT_EDGE = re.compile(r"[{}]|(?:^|[\s:])- (?=\w+:)|\n\r?\n")
_VALUE_MEMBER = re.compile(
    r"""(?i)\bvalue\\?["']?[ \t]*[:=][ \t]*(?:\\?["']|(?=[^\s"'\\]+[ \t]*(?:[\r\n]|\Z)))"""
)


def value_below(text: str, name: Span, start: int, next_start: int) -> Iterator[Span]:
    """The secret, if one starts at `start`, on a line below the name that it is assigned to."""
    variable, between = text[max(name[0], name[1] - 200) : name[1]], text[name[1] : start]
    if not (kind := kind_of(variable)):
        return
    value, is_quoted = _value_at(text, start), text[start - 1] in "\"'`"
    if not value:
        words = _WORDS_ALONE.match(text, start)
        value = words[0] if words and kind is Kind.PASSWORD and between[0] == ":" else ""
        is_found = is_passphrase(value, variable)
    elif _ONLY_LISTED.match(between):
        is_name = re.fullmatch(r"[a-z][a-z0-9]*(?:_[a-z][a-z0-9]*){2,}", value)
        is_found = not is_name and is_plainly_secret(value, kind is Kind.PASSWORD, is_text=True)
    elif is_quoted:
        is_found = is_real(value, kind, False, True, "") or (
            kind is not Kind.HINT and is_whole_value(value, variable, kind, is_setting=False)
        )
    else:
        is_found = not _CODE.search(value) and is_real(value, kind, False, False, "\n")
    if is_found:
        yield start, (stop := start + len(value))
        while is_quoted and (more := _NEXT_LITERAL.match(text, stop)) and is_random(more[1]):
            yield more.span(1)
            stop = more.end(1)
    elif not value or (" " in value and not is_quoted):
        # Something follows it on its line, so only its first word can be the secret.
        yield from whole_value(text, name, start, next_start)


def value_above(text: str, name: Span, value: Span) -> Iterator[Span]:
    """A variable's `value` that is listed before its `name`."""
    kind, word = kind_of(text[name[0] : name[1]][-200:]), text[value[0] : value[1]]
    if kind and len(word) <= _LONGEST and is_real(word, kind, False, True, ""):
        yield value


def flagged_value(text: str, flag: Span) -> Iterator[Span]:
    """The `value` of an object that says of itself that it is secret."""
    first, last = max(0, flag[0] - _OBJECT_REACH), flag[1] + _OBJECT_REACH
    start = max((edge.end() for edge in _OBJECT_EDGE.finditer(text, first, flag[1])), default=first)
    end = _OBJECT_EDGE.search(text, flag[1], last)
    for member in _VALUE_MEMBER.finditer(text, start, last + _OBJECT_REACH):
        if member.start() >= (end.start() if end else last):
            break
        if (value := _value_at(text, member.end())) and may_be_value(value):
            yield member.end(), member.end() + len(value)


def _value_at(text: str, start: int) -> str:
    if text[start - 1] in "\"'`":
        return quoted[2] if (quoted := _QUOTED.match(text, start)) else ""
    return alone[0] if (alone := _ALONE.match(text, start)) else ""
