"""A simple command: its assignments, and the words that become its arguments."""

import re

from jevtui.shell.builtins import BUILTINS, assign
from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.evaluation import hiding_values
from jevtui.shell.expansion import expand, expand_text, expand_value
from jevtui.shell.invocation import invoke
from jevtui.shell.scope import Outcome
from jevtui.shell.syntax import Misread, Word
from jevtui.shell.words import UNKNOWN

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL | re.ASCII)


def run_simple(call: Call, words: list[Word]) -> Outcome:
    assignments: list[tuple[str, str]] = []
    argv: list[str] = []
    typed: list[str] = []
    scope = call.scope
    for kind, text in words:
        if kind == "subshell":
            if typed != ["time"]:
                # To zsh it is a pattern, and to the others a mistake.
                call.unknown("has parentheses among its arguments", beside=True)
            call.shell.script(text, scope, call.stdin, call.part, beside=True)
        elif kind == "variable_assignment":
            name, value = _assignment(call, text)
            if typed:
                argv.append(f"{name}={value}")
                typed.append(text)
            else:
                assignments.append((name, value))
                call.part.prefix += f"{text} "
                call.scope = call.scope.assign(name, value)
        else:
            # A prefix reaches the command, but not the expansion of its own words.
            call.scope = scope
            is_tested = typed in (["test", "-n"], ["test", "-z"])
            shown = hiding_values(call.shell, f" {typed[1]} {text} ") if is_tested else ""
            argv += expand(call, shown.strip()[3:] or text)
            typed.append(text)
    call.scope = scope
    if not argv:
        call.part.prefix = ""
        for name, value in assignments:
            assign(call, name, value)
        return call.unchanged("" if assignments else UNKNOWN)
    call.part.text = " ".join(typed)
    for name, value in assignments:
        call.exports(name, value)
        if argv[0] in (*BUILTINS, ":", "exec", "break", "continue", "command", "builtin"):
            # A builtin sees the value, and some shells keep it afterwards.
            call.scope = call.scope.assign(name, UNKNOWN)
    return invoke(call, argv)


def _assignment(call: Call, text: str) -> tuple[str, str]:
    if not (match := _ASSIGNMENT.fullmatch(text)):
        raise Misread
    name, appends, value = match.groups()
    if value.startswith("("):
        expand_text(call, value)
        call.unknown("uses an array", beside=True)
        return name, UNKNOWN
    if appends and call.shell.dialect is Dialect.POSIX:
        call.differs("`+=`")
    before = expand_value(call, f"${name}") if appends else ""
    return name, before + expand_value(call, value)
