"""sed and awk programs, which can write files and run commands."""

import re

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind
from jevtui.shell.words import is_exact

_SED_GAP = re.compile(r"[\s;{}]*")
_SED_LINE_ADDRESS = re.compile(r"\d+(?:~\d+)?|\$|[+~]\d+")
_SED_BRACKET = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]\n])*+\]")
_SED_TEXT = re.compile(r"(?:[^\\\n]|\\.)*+\\?", re.DOTALL)
_SED_PLAIN = re.compile(r"[pdDnNPgGhHxz=F{}]|[qQl] *\d*|[btT:][^;\n]*|#.*")
_SED_FLAGS = re.compile(r"[gpiImMe\d]*")
_REST_OF_LINE = re.compile(r" *(.*)")


class _Unreadable(Exception):
    pass


def inspect_sed(call: Call, script: str) -> None:
    try:
        if not is_exact(script):
            raise _Unreadable
        _SedReader(call, script).read()
    except _Unreadable:
        call.unknown("has a sed script that cannot be read with certainty")


class _SedReader:
    def __init__(self, call: Call, script: str) -> None:
        self._call, self._script, self._position = call, script, 0

    def read(self) -> None:
        while self._take(_SED_GAP) is not None and self._position < len(self._script):
            self._address()
            if self._take(r" *, *"):
                self._address()
            self._take(r"[ !]*")
            if not self._take(_SED_PLAIN):
                self._command(self._next())

    def _command(self, letter: str) -> None:
        if letter in "aic":
            self._take(_SED_TEXT)
        elif letter in "rRwW":
            self._call.touches(Kind.READ if letter in "rR" else Kind.WRITE, self._rest_of_line())
        elif letter == "e":
            self._call.does(Kind.RUN, "runs a command from sed")
            self._call.subshell(self._rest_of_line())
        elif letter in "sy":
            delimiter = self._next()
            self._delimited(delimiter, is_regex=letter == "s")
            replacement = self._delimited(delimiter, is_regex=False)
            if "e" in (self._take(_SED_FLAGS) or ""):
                self._call.does(Kind.RUN, "runs its result as a command")
                self._call.subshell(replacement)
        else:
            raise _Unreadable

    def _address(self) -> None:
        if self._take(_SED_LINE_ADDRESS):
            return
        if opening := self._take(r"/|\\."):
            self._delimited(opening[-1], is_regex=True)
            self._take(r"[IM]*")

    def _delimited(self, delimiter: str, *, is_regex: bool) -> str:
        start = self._position
        while (character := self._next()) != delimiter:
            if character == "\\":
                self._next()
            elif character == "\n":
                raise _Unreadable
            elif character == "[" and is_regex:
                # Both GNU and BSD sed let a bracket hold the delimiter.
                self._position -= 1
                if not self._take(_SED_BRACKET):
                    raise _Unreadable
        return self._script[start : self._position - 1]

    def _rest_of_line(self) -> str:
        return (self._take(_REST_OF_LINE) or "").lstrip()

    def _next(self) -> str:
        if self._position >= len(self._script):
            raise _Unreadable
        self._position += 1
        return self._script[self._position - 1]

    def _take(self, pattern: re.Pattern[str] | str) -> str | None:
        match = re.compile(pattern).match(self._script, self._position)
        if match is None:
            return None
        self._position = match.end()
        return match[0]


_AWK_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
# A slash starts a regular expression only where no value stands before it.
_AWK_LITERAL = re.compile(
    rf"{_AWK_STRING}|(?:^|(?<=[~(,!&|{{}};\n]))[ \t]*/(?:[^/\\\n\"]|\\.)++/|#[^\n]*"
)
_AWK_ESCAPES = re.compile(r"system|getline|ENVIRON|ARG[VC]|SYMTAB|@|(?<!\|)\|(?!\|)|\\\n")
_AWK_PRINT = re.compile(r"\bprintf?\b((?:[^;}\n])*+)")


def inspect_awk(call: Call, program: str) -> None:
    # A statement goes on past a line break after a comma or an operator.
    code = re.sub(r"([,&|?:(])\s+", r"\1", _AWK_LITERAL.sub(_blank_literal, program))
    redirects = any(">" in re.sub(r"\([^()]*\)", "", text) for text in _AWK_PRINT.findall(code))
    # A slash that is left may open a regular expression whose quote or `#` has hidden real code.
    is_doubtful = '"' in code or ("/" in code and re.search(r'/[^/\n]*["#][^/\n]*/', program))
    if not (redirects or is_doubtful or _AWK_ESCAPES.search(code)) and is_exact(program):
        return
    call.unknown("has an awk program that may write files or run commands")
    for pattern in (rf"system *\( *{_AWK_STRING}", rf"\| *{_AWK_STRING}", rf"{_AWK_STRING} *\|"):
        for command in re.findall(pattern, program):
            call.subshell(command)
    for operator, file in re.findall(rf"(>>?|<) *{_AWK_STRING}", program):
        call.touches(Kind.READ if operator == "<" else Kind.WRITE, file)
    if re.search(r"\bin +ENVIRON\b", code):
        call.does(Kind.SECRET, "reads the environment, secret variables too", "ENVIRON")
    for name in re.findall(rf"ENVIRON *\[ *{_AWK_STRING}", program):
        call.reads_variable(name, beside=False)


def _blank_literal(match: re.Match[str]) -> str:
    # In `/[/]/` some awks end the expression at the second slash, and others at the third.
    is_cut_short = match[0].endswith("/") and match[0].count("[") > match[0].count("]")
    return '"' if is_cut_short else "" if match[0].startswith("#") else " 0 "
