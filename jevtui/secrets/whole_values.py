"""Finds the passwords that are more than a word after an equals sign.

Some hold spaces or operators. Others only follow their name, as in `getenv("DB_PASSWORD", "…")`.
"""

import re
from collections.abc import Iterator

from jevtui.secrets.assignments import Kind, is_real, kind_of
from jevtui.secrets.commands import Span, is_no_program, may_be_program
from jevtui.secrets.placeholders import is_placeholder
from jevtui.secrets.randomness import has_digit, is_generated, is_random, is_scrambled, words_of

_LONGEST = 200
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_QUOTED = {
    quote: re.compile(rf"(?:[^{quote}\\\n\0]|\\[^{quote}nr\n]){{6,{_LONGEST}}}+(?=\\*{quote})")
    for quote in "\"'"
}
_WORD = re.compile(
    rf"""[^\s"'`\\;&|<>(){{}}\[\],$\0\x1b]{{8,{_LONGEST}}}+(?![^\s"'`;&<),}}\x1b])"""
)
_REST_OF_LINE = re.compile(rf"""[^\s"'`\\\0\x1b]{{8,{_LONGEST}}}+(?=[ \t]*(?:[\r\n]|\Z| #))""")
_NO_LITERAL = re.compile(
    r"""
      \$[{(][A-Za-z_]{2} | ^\$[A-Za-z_]\w*$(?<=[A-Z_]{3}|[a-z_]{3}) | \{\{ | \{[a-z_.]{3,}\}
    | %[sd]\b | ^<.*>$ | ^[ ,+.]+[ ] | [ ]$ | \[(?:a-z|A-Z|0-9) | \\[dwsS] | :// | ^[~.]*/[a-z]{3}
    | ^(?:npm|workspace|file|link|github|git\+\w+|jsr|catalog|patch|portal):
    """,
    re.VERBOSE,
)
_ENDS_IN_COMMAND = re.compile(r"[;&|>][./]*[a-z_./-]{3,}\d?$")
_UNQUOTED = re.compile(
    r"""[^\s"'`\\\0\x1b]{1,80}+(?: [\w!-]{1,30}+){0,23}+(?=[ \t]*(?:[\r\n]|\Z| #))"""
)
_PHRASE = re.compile(r"[A-Za-z]{2,}(?: [A-Za-z]{2,}| \d{1,4})+\d{0,4}!?")
_OPERATOR = re.compile(r"[&;()<>|$\[\]{}]")
_CODE_OR_QUERY = re.compile(r"[&;][\w ]+=|^[\w.]+[(\[<].*[)\]>]$|[,;(\[{]$|^[$(\[{<]|^[\w.]+\)+:?$")
_REFERENCE_ONLY = re.compile(
    r"^\$[{(]?[A-Za-z_]|\{\{|^<.*>$|^(?:var|local|data|module|self|this)\."
)
# What follows `PASSWORD=word` when that sets a variable for one command.
_PROGRAMS = frozenset(
    """ansible bash bun bundle cargo docker env flask go gradle java make mvn mysql mysqldump node
    npm npx php pnpm poetry psql pytest python rails rake restic borg ruby sh ssh sudo terraform uv
    yarn createdb dropdb duplicity gpg helm kubectl""".split()  # noqa: SIM905
)
_BEFORE_A_PROGRAM = re.compile(r"""[|(\n;]|(?<!=)>|=>[ \t]*$""")
_CHOSEN = re.compile(
    r"[A-Za-z][\w-]*[A-Za-z]\d{2,}(?<!\D(?:16|32|64))(?<!\D(?:128|256|384|512|509))"
)
_SYMBOL = re.compile(r"[!@#%^*]")
# What shows a name or a value to be about a password, as a form's labels and messages are.
_MESSAGE_WORDS = frozenset(
    """a an ask bad be can characters confirm empty enter err error for forgot has help hint
    incorrect invalid is missing msg must no not of or please prompt reset should show that the
    this to use used weak when with wrong you""".split()  # noqa: SIM905
)
_PASSWORD_IN_ANY_TONGUE = re.compile(r"(?i)pass|secret|wor[dt]|woord|contrase|senha|parol|sandi")


def whole_value(text: str, name: Span, start: int, _next_start: int) -> Iterator[Span]:
    variable = text[max(name[0], name[1] - _LONGEST) : name[1]]
    if not (kind := kind_of(variable)):
        return
    between = _COLOUR.sub("", text[name[1] : start])
    sign = between.replace("&quot;", "").strip("\\\"'] \t")
    is_setting = (variable.isupper() and sign == "=") or variable.startswith("--")
    quoted = between[-1:] in _QUOTED and _QUOTED[between[-1]].match(text, start)
    if quoted:
        value = quoted[0]
        is_assigned = kind is not Kind.HINT and (is_setting or sign.endswith(("=", ":", "=>")))
        is_found = is_assigned and is_whole_value(value, variable, kind, is_setting)
    elif is_setting and (rest := _REST_OF_LINE.match(text, start)) and _is_symbols(rest[0]):
        value, is_found = rest[0], not _ENDS_IN_COMMAND.search(rest[0])
    elif word := _WORD.match(text, start):
        value, is_found = word[0].rstrip(".:"), False
    else:
        return
    is_password = kind is Kind.PASSWORD or (kind is Kind.HINT and is_setting and sign == "=")
    if not (is_found or is_plainly_secret(value, is_password, bool(quoted) or sign != "=")):
        return
    may_run = may_be_program(text, name, between) or _BEFORE_A_PROGRAM.search(between)
    if not may_run or is_no_program(value):
        yield start, start + len(value)


def rest_of_line(text: str, name: Span, start: int, _next_start: int) -> Iterator[Span]:
    """An unquoted password that fills its line, with the spaces or operators in it."""
    variable, between = text[max(name[0], name[1] - _LONGEST) : name[1]], text[name[1] : start]
    if kind_of(variable) is not Kind.PASSWORD or not (rest := _UNQUOTED.match(text, start)):
        return
    value = rest[0]
    if " " in value:
        is_command = between == "=" and value.split()[1] in _PROGRAMS
        is_found = not is_command and is_passphrase(value, variable)
    else:
        head, *others = _OPERATOR.split(value)
        is_found = (
            bool(others)
            and has_digit(value)
            and not _CODE_OR_QUERY.search(value)
            and not _ENDS_IN_COMMAND.search(value)
            and (_is_symbols(value) or is_real(head, Kind.PASSWORD, False, False, "\n"))
        )
    if is_found:
        yield start, rest.end()


def is_passphrase(value: str, variable: str) -> bool:
    """Whether words with no quotes around them are a passphrase, and no label or description."""
    # A comment that starts with `First pass:` is about something else.
    if not _PHRASE.fullmatch(value) or variable in ("pass", "Pass"):
        return False
    words = value.split()
    # In lower case, `password: …` also starts the description of a parameter.
    is_setting = variable.isupper() or "phrase" in variable.lower()
    if len(words) < (4 if not is_setting else 2 if has_digit(value) else 3):
        return False
    # Capitals on every word do not make a sentence.
    value = value.lower() if all(word[0].isupper() for word in words) else value
    if variable.isupper() and not _PASSWORD_IN_ANY_TONGUE.search(value):
        return is_whole_value(value, variable, Kind.PASSWORD, is_setting=True)
    return is_whole_value(value, variable, Kind.PASSWORD, is_setting=False)


def may_be_value(text: str) -> bool:
    """Whether it is neither a placeholder nor a reference to a value that is kept elsewhere."""
    return not (
        _REFERENCE_ONLY.search(text) or is_placeholder(text) or text in ("string", "secret")
    )


def is_whole_value(value: str, variable: str, kind: Kind, is_setting: bool) -> bool:
    if _NO_LITERAL.search(value) or is_placeholder(value):
        return False
    if " " not in value:
        return _is_symbols(value) or is_real(value, kind, is_setting, True, "")
    if not _MESSAGE_WORDS.isdisjoint(words_of(variable)) or re.search(r"[:.?]$|[$`|;=(]| -", value):
        return False
    words = words_of(value)
    if is_setting:
        is_stand_in = len(words) < 4 and value.endswith(("key", "secret", "password"))
        is_label = value[0].isupper() and _PASSWORD_IN_ANY_TONGUE.search(value)
        return not (is_stand_in or is_label)
    if kind is not Kind.PASSWORD or _PASSWORD_IN_ANY_TONGUE.search(value) or not value.isascii():
        return False
    is_sentence = value[0].isupper() and not has_digit(value)
    return len(words) > 2 and not is_sentence and _MESSAGE_WORDS.isdisjoint(words)


def _is_symbols(value: str) -> bool:
    """Whether it is what a generator makes of letters, digits and punctuation."""
    if _NO_LITERAL.search(value) or is_placeholder(value) or not value.isascii():
        return False
    is_mixed = has_digit(value) or not (value.islower() or value.isupper())
    return len(value) >= 10 and len(words_of(value)) > 3 and is_mixed and is_random(value)


def is_plainly_secret(value: str, is_password: bool, is_text: bool) -> bool:
    """Whether it needs no sign of assignment to be told from a word, a type or another name."""
    if " " in value or len(value) < 8 or _NO_LITERAL.search(value):
        return False
    if not is_password:
        is_dense = is_generated(value) and is_scrambled(value)
        return is_real(value, Kind.TOKEN if is_dense else Kind.HINT, False, is_dense, "")
    has_symbols = has_digit(value) and _SYMBOL.search(value)
    is_chosen = has_symbols or (is_text and _CHOSEN.fullmatch(value))
    return bool(is_chosen or is_scrambled(value)) and is_real(value, Kind.PASSWORD, True, True, "")
