"""Expands one word as bash would: quotes, variables, substitutions, braces, `~` and globs."""

import posixpath
import re

from jevtui.shell import variables
from jevtui.shell.call import Call
from jevtui.shell.syntax import Misread, substitution_end
from jevtui.shell.words import DOWNLOADED, FOUND, PIPE, TOKEN, UNKNOWN, is_exact, is_opaque

_PLAIN = re.compile(r"[\w./:=,+@%^-]+")
_EXPANSIONS = r"""
    | \$\(\((?P<arithmetic>(?:[^()]|\([^()]*\))*+)\)\) | (?P<substitution>\$\()
    | `(?P<backticks>(?:[^`\\]|\\.)*+)` | \$\{(?P<braced>(?:[^{}]|\{[^{}]*\})*+)\}
    | \$(?P<variable>[A-Za-z_]\w*+(?![{\[]|\\\n)|[\d?$!\#@*-])
    | (?P<dollar>\$(?![\w({\[~=^]|\\\n))
"""
_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_UNQUOTED = re.compile(
    r"""(?P<bare>[^\s\\'"$`<>()|&;]+) | \\(?P<escaped>.) | '(?P<literal>[^']*)'
    | \$'(?P<ansi>(?:[^'\\]|\\.)*+)' | (?P<quote>\$?") | (?P<process>[<>]\()"""
    + _EXPANSIONS,
    _FLAGS,
)
_DOUBLE_QUOTED = re.compile(
    r"""\\(?P<escaped>[$`"\\\n]) | (?P<literal>[^\\"$`]+|\\) | (?P<quote>")""" + _EXPANSIONS, _FLAGS
)
_HEREDOC = re.compile(r"\\(?P<escaped>[$`\\]) | (?P<literal>[^\\$`]+|\\)" + _EXPANSIONS, _FLAGS)

# Quoting hides these from brace, tilde and glob expansion, so they are swapped out until after.
_BRACES, _GLOB = "{},~", "*?["
_MASKS = "\x10\x11\x12\x13\x14\x15\x16"
_MASK_ALL = str.maketrans(_BRACES + _GLOB, _MASKS)
_MASK_BRACES = str.maketrans(_BRACES, _MASKS[:4])
_UNMASK = str.maketrans(_MASKS, _BRACES + _GLOB)
_MASK_AS_GLOB = str.maketrans(dict(zip(_MASKS, [*_BRACES, "[*]", "[?]", "[[]"], strict=True)))
_FIELD_BREAK = "\x1f"

_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*|-?\w+\.\.-?\w+(?:\.\.-?\d+)?)\}")
_TILDE = re.compile(r"(\w+=)?~([^/:]*)")
_PARAMETER = re.compile(r"(#?)([A-Za-z_]\w*|\d+|[?$!#@*])(\[[\d@*]+\])?(.*)", re.DOTALL)
_TRIM_OR_DEFAULT = re.compile(r"(?::?[-+?]|[#%/^,]|:\d+(?::\d+)?$)[^'\"]*", re.DOTALL)
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_ANSI_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|[0-7]{1,3}|.)", re.DOTALL)


def expand(call: Call, word: str) -> list[str]:
    """The arguments that a word becomes. A glob stays in front of its matches."""
    if _PLAIN.fullmatch(word):
        call.shell.budget.spend(words=1)
        return [word]
    expanded, was_quoted = _scan(call, word, _UNQUOTED, split=True)
    words: list[str] = []
    for alternative in _alternatives(call, expanded):
        fields = [field for field in alternative.split(_FIELD_BREAK) if field]
        for field in fields or [""] * was_quoted:
            words += _with_matches(call, _expand_tilde(call, field))
    call.shell.budget.spend(words=len(words))
    return words


def expand_value(call: Call, word: str) -> str:
    """The value of an assignment or here-string, which is neither split nor globbed."""
    return _expand_tilde(call, _scan(call, word, _UNQUOTED, split=False)[0]).translate(_UNMASK)


def expand_text(call: Call, text: str) -> str:
    """Text in which quotes are plain characters, such as a here-document."""
    return _scan(call, text, _HEREDOC, split=False)[0].translate(_UNMASK)


def check_arithmetic(call: Call, expression: str) -> None:
    """Bash evaluates a variable's text as arithmetic too, and a subscript in it can run code."""
    expanded = expand_text(call, expression)
    values = [
        call.scope.variables.get(name, UNKNOWN) for name in re.findall(r"[^\W\d]\w*", expanded)
    ]
    is_numeric = all(value.isdigit() or value == TOKEN for value in values)
    assigns = re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expanded)
    if is_opaque(expanded) or FOUND in expanded or "[" in expanded or assigns or not is_numeric:
        call.unknown("uses arithmetic that cannot be followed", beside=True)


def _scan(call: Call, text: str, outer: re.Pattern[str], *, split: bool) -> tuple[str, bool]:
    pieces: list[str] = []
    pattern, position, was_quoted = outer, 0, False
    while position < len(text):
        if not (match := pattern.match(text, position)):
            raise Misread
        kind, position = match.lastgroup or "", match.end()
        value = match[kind]
        if kind == "bare":
            pieces.append(value)
        elif kind == "quote":
            pattern, was_quoted = (outer if pattern is _DOUBLE_QUOTED else _DOUBLE_QUOTED), True
        elif kind in ("literal", "dollar", "escaped", "ansi"):
            was_quoted = True
            if kind == "ansi":
                value = _ANSI_ESCAPE.sub(_unescape, value)
            if (kind, value) != ("escaped", "\n"):
                pieces.append(value.translate(_MASK_ALL))
        else:
            if kind in ("substitution", "process"):
                end = substitution_end(text, position, call.shell.budget)
                value, position = text[position:end], end + 1
            value = _evaluate(call, kind, value)
            call.shell.budget.spend(len(value))
            if split and pattern is _UNQUOTED:
                pieces.append(_split(value))
            else:
                pieces.append(value.translate(_MASK_ALL))
    if pattern is not outer:
        raise Misread
    expanded = "".join(pieces)
    if len(pieces) > 1 and FOUND in expanded:
        # A search may find nothing, and `./$(find …)` is then the whole folder.
        expanded = UNKNOWN + expanded.replace(FOUND, UNKNOWN)
    return expanded, was_quoted


def _split(value: str) -> str:
    if is_opaque(value):
        # It may hold spaces, and so further arguments.
        value += f" {UNKNOWN}"
    return re.sub(r"[ \t\n]+", _FIELD_BREAK, value.translate(_MASK_BRACES))


def _evaluate(call: Call, kind: str, source: str) -> str:
    if kind == "variable":
        return _variable(call, source)
    if kind == "braced":
        return _parameter(call, source)
    if kind == "arithmetic":
        check_arithmetic(call, source)
        return TOKEN
    if kind == "backticks":
        source = re.sub(r"\\([$`\\])", r"\1", source)
    output = call.shell.script(source, call.scope, UNKNOWN, call.part, beside=True).output
    if kind == "process":
        return DOWNLOADED if DOWNLOADED in output else PIPE
    return output.rstrip("\n")


def _variable(call: Call, name: str) -> str:
    if name in call.scope.variables:
        return call.scope.variables[name]
    if name in variables.HOLDS_A_TOKEN:
        return TOKEN
    if name == "PWD" and len(call.scope.directories) == 1:
        return call.scope.directories[0]
    if name == "HOME":
        return call.shell.surroundings.home
    call.reads_variable(name, beside=True)
    # It may as well be unset; either way the variable is not allowed locally.
    return call.shell.surroundings.temp if name == "TMPDIR" else UNKNOWN


def _parameter(call: Call, source: str) -> str:
    match = _PARAMETER.fullmatch(source)
    if not match or (match[4] and not _TRIM_OR_DEFAULT.fullmatch(match[4])):
        expand_text(call, source)
        call.unknown(f"uses ${{{source[:40]}}}, which cannot be followed", beside=True)
        return UNKNOWN
    length, name, subscript, operation = match.groups()
    value = _variable(call, name)
    if "(" in expand_text(call, operation):
        call.unknown("may hide a process substitution in a default value", beside=True)
    if length:
        return TOKEN
    is_set = value and is_exact(value) and operation.startswith((":-", ":?"))
    return value if not subscript and (is_set or not operation) else UNKNOWN


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567" or (escape[0] == "x" and len(escape) > 1):
        code = int(escape[1:], 16) if escape[0] == "x" else int(escape, 8)
        return chr(code) if 32 <= code < 127 else UNKNOWN
    return _ANSI_ESCAPES.get(escape, UNKNOWN)


def _alternatives(call: Call, field: str) -> list[str]:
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


def _sequence(bounds: str) -> list[str]:
    # A number in the middle of a range has the same operations as those at its ends.
    first, last, *_ = bounds.split("..")
    if first.isdigit() and last.isdigit():
        return [first, TOKEN, last]
    return [first, UNKNOWN, last]


def _expand_tilde(call: Call, word: str) -> str:
    if "~" not in word or not (match := _TILDE.match(word)):
        return word
    assignment, user = match[1] or "", match[2]
    home = call.shell.surroundings.home
    if user:
        home = f"{posixpath.dirname(home)}/{user}" if user[0].isalpha() else UNKNOWN
    return assignment + home.translate(_MASK_ALL) + word[match.end() :]


def _with_matches(call: Call, word: str) -> list[str]:
    words = [word.translate(_UNMASK)]
    call.shell.budget.spend_on_pattern(words[0])
    if any(wildcard in word for wildcard in _GLOB) and is_exact(word):
        for folder in filter(is_exact, call.scope.directories):
            matches = call.shell.surroundings.disk.glob(folder, word.translate(_MASK_AS_GLOB))
            words += [UNKNOWN] if matches is None else matches
    return words
