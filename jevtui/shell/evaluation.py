"""The arguments that a builtin evaluates as arithmetic or as a variable's name.

A subscript in either can run a command: `test -v 'a[$(cmd)]'`.
"""

import re
from itertools import cycle, pairwise

from jevtui.secrets.names import is_secret_variable
from jevtui.shell.call import Call, Shell
from jevtui.shell.dialects import Dialect
from jevtui.shell.words import TOKEN, is_exact, is_opaque

_NUMBER = re.compile(rf"[-+]?[\d.]*|{TOKEN}")
_EMPTINESS_TEST = re.compile(r' (-[nz]) "?\$(?:(\w+)|\{(\w+)(?::?-)?\})"? ')
_CONVERSION = re.compile(r"%%|%([^a-zA-Z%]*[hlLjzt]*)([a-zA-Z])")


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def check_numbers(call: Call, words: list[str]) -> None:
    if call.shell.dialect is Dialect.ZSH and not all(map(is_number, words)):
        call.differs("text in place of a number")


def hiding_values(shell: Shell, test: str) -> str:
    """Asking whether a secret is empty shows nothing of it, unless the shell traces."""
    match = _EMPTINESS_TEST.fullmatch(test)
    may_trace = any(part.name[:1] == ("set",) or part.parent for part in shell.parts)
    if not match or may_trace or not is_secret_variable(name := match[2] or match[3]):
        return test
    return f'{match[1]} "${{{name}:+set}}"'


def check_test(call: Call, words: list[str]) -> None:
    for operator, operand in pairwise(words):
        may_be_any = is_opaque(operator[:1]) and (is_opaque(operand) or "[" in operand)
        if operator in ("-v", "-R") or may_be_any:
            call.unknown("tests a variable by a name that can run code")
        elif operator == "-t":
            check_numbers(call, [operand])


def check_format(call: Call, words: list[str]) -> None:
    template, *values = words
    # zsh reads the escapes first, and `\x25` is a percent sign.
    is_hidden = not is_exact(template) or re.search(r"\\(?:[xuU]|[0-7]*45)", template)
    conversions = [each for each in _CONVERSION.findall(template) if each[1]]
    if any(letter == "n" for _, letter in conversions) or (values and is_opaque(template)):
        call.unknown("may have printf set a variable")
    elif is_hidden or any(re.search(r"[*$]", flags) for flags, _ in conversions):
        check_numbers(call, values)
    else:
        pairs = zip(values, cycle(conversions), strict=False)
        check_numbers(call, [value for value, (_, letter) in pairs if letter not in "sbqc"])
