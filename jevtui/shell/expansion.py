"""Expands one word as bash would: quotes, variables, substitutions, braces, `~` and globs."""

import posixpath
import re

from jevtui.shell import variables
from jevtui.shell.braces import check_braces, closes_a_group, expand_braces
from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.globs import matches_of
from jevtui.shell.operations import Kind
from jevtui.shell.syntax import Misread, substitution_end
from jevtui.shell.words import DOWNLOADED, FOUND, OWN_JOB, PIPE, TOKEN, UNKNOWN, is_exact, is_opaque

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
_BRACES, _GLOB = "{},~=", "*?["
_MASKS = "\x10\x11\x12\x13\x14\x15\x16\x17"
_MASK_ALL = str.maketrans(_BRACES + _GLOB, _MASKS)
_MASK_BRACES = str.maketrans(_BRACES, _MASKS[:5])
_UNMASK = str.maketrans(_MASKS, _BRACES + _GLOB)
_MASK_AS_GLOB = str.maketrans(dict(zip(_MASKS, [*_BRACES, "[*]", "[?]", "[[]"], strict=True)))
_FIELD_BREAK = "\x1f"

# zsh takes the letter in `$file:h` for a modifier, and `[` after `$@` for a subscript.
_ZSH_SUFFIX = re.compile(r":[aAcefFghlpPqQrsStuwWx&]|\[")
# A token may be empty, and `.$token.` is then the folder above.
_MAY_BE_PARENT = re.compile(rf"(?:^|/)(?=[^/]*{TOKEN}){TOKEN}*\.{TOKEN}*\.{TOKEN}*(?:/|$)")
_TILDE = re.compile(r"(\w+=)?~([^/:]*)")
_PARAMETER = re.compile(r"(#?)([A-Za-z_]\w*|\d+|[?$!#@*])(\[[\d@*]+\])?(.*)", re.DOTALL)
_TRIM_OR_DEFAULT = re.compile(r"(?::?[-+?]|[#%/^,]|:\d+(?::\d+)?$)[^'\"]*", re.DOTALL)
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_ANSI_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|[0-7]{1,3}|.)", re.DOTALL)


def expand(call: Call, word: str) -> list[str]:
    """The arguments that a word becomes. A glob stays in front of its matches."""
    if _PLAIN.fullmatch(word) and word[0] != "=":
        call.shell.budget.spend(words=1)
        return [word]
    expanded, was_quoted = _scan(call, word, _UNQUOTED, split=True)
    words: list[str] = []
    alternatives = expand_braces(call, expanded)
    if call.shell.dialect is not Dialect.BASH:
        check_braces(call, expanded, alternatives)
    for alternative in alternatives:
        fields = [field for field in alternative.split(_FIELD_BREAK) if field]
        if was_quoted and not fields:
            fields = [""]
        for field in fields:
            words += _with_matches(call, _expand_start(call, field))
    call.shell.budget.spend(words=len(words))
    return words


def expand_value(call: Call, word: str) -> str:
    """The value of an assignment or here-string, which is neither split nor globbed."""
    value = _scan(call, word, _UNQUOTED, split=False)[0]
    if call.shell.dialect is Dialect.ZSH and (":=" in value or closes_a_group(value)):
        call.differs("a value")
    return _expand_start(call, value).translate(_UNMASK)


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
            if value != '"' and call.shell.dialect is not Dialect.BASH:
                call.differs('`$"`')
            pattern, was_quoted = (outer if pattern is _DOUBLE_QUOTED else _DOUBLE_QUOTED), True
        elif kind in ("literal", "dollar", "escaped", "ansi"):
            was_quoted = True
            if kind == "ansi":
                if call.shell.dialect is Dialect.POSIX:
                    call.differs("`$'`")
                value = _ANSI_ESCAPE.sub(_unescape, value)
            if (kind, value) != ("escaped", "\n"):
                pieces.append(value.translate(_MASK_ALL))
        else:
            if kind in ("substitution", "process"):
                end = substitution_end(text, position, call.shell.budget)
                value, position = text[position:end], end + 1
            value = _evaluate(call, kind, value)
            call.shell.budget.spend(len(value))
            is_split = split and pattern is _UNQUOTED
            if call.shell.dialect is Dialect.ZSH and kind in ("variable", "braced"):
                value = _as_in_zsh(call, match, value, is_split=is_split)
            if is_split:
                pieces.append(_split(value))
            else:
                pieces.append(value.translate(_MASK_ALL))
    if pattern is not outer:
        raise Misread
    expanded = "".join(pieces)
    if len(pieces) > 1 and FOUND in expanded:
        # A search may find nothing, and `./$(find …)` is then the whole folder.
        expanded = UNKNOWN + expanded.replace(FOUND, UNKNOWN)
    if TOKEN in expanded and _MAY_BE_PARENT.search(expanded):
        expanded = expanded.replace(TOKEN, UNKNOWN)
    return expanded, was_quoted


def _as_in_zsh(call: Call, variable: re.Match[str], value: str, *, is_split: bool) -> str:
    text, end = variable.string, variable.end()
    is_length = variable[0] == "$#" and re.match(r"[\w*@?$#{(-]", text[end : end + 1])
    if is_length or (variable.lastgroup == "variable" and _ZSH_SUFFIX.match(text, end)):
        call.differs(f"`{text[variable.start() : end + 2]}`")
        return UNKNOWN
    if is_split and re.search(r"[ \t\n]", value):
        call.differs(f"`{variable[0][:40]}` with no quotes")
    return value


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
    if name == "!":
        return OWN_JOB if call.has_done(Kind.BACKGROUND) else UNKNOWN
    if name in variables.HOLDS_A_TOKEN:
        is_unset = call.shell.dialect is Dialect.POSIX and name in variables.NOT_IN_DASH
        return UNKNOWN if is_unset else TOKEN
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
    if not subscript and (operation.startswith((":+", "+")) or (length and not operation)):
        # `${KEY:+set}` and `${#KEY}` show nothing of the value.
        value = UNKNOWN
    else:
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


def _expand_start(call: Call, word: str) -> str:
    """`~`, and zsh's `=name`, which is the path of that program."""
    dialect = call.shell.dialect
    if dialect is Dialect.ZSH and re.match(r"=[^=]", word):
        call.differs("a word that starts with `=`")
        return word[1:] if "/" in word else f"/usr/bin/{word[1:]}"
    if "~" not in word or not (match := _TILDE.match(word)):
        return word
    assignment, user = match[1] or "", match[2]
    home = call.shell.surroundings.home
    if dialect is not Dialect.BASH and (assignment or user in call.scope.variables):
        call.differs("`~`")
    if user and user != posixpath.basename(home):
        call.unknown("uses another user's home directory", beside=True)
        home = f"{posixpath.dirname(home)}/{user}" if user[0].isalpha() else UNKNOWN
    return assignment + home.translate(_MASK_ALL) + word[match.end() :]


def _with_matches(call: Call, word: str) -> list[str]:
    words = [word.translate(_UNMASK)]
    call.shell.budget.spend_on_pattern(words[0])
    if any(wildcard in word for wildcard in _GLOB) and is_exact(word):
        words += matches_of(call, word.translate(_MASK_AS_GLOB))
    return words
