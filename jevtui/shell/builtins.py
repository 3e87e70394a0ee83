"""The commands that change the shell itself: its directory, variables and options."""

import posixpath
import re
from collections.abc import Callable

from jevtui.shell import variables
from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.evaluation import check_numbers
from jevtui.shell.operations import Kind
from jevtui.shell.scope import Outcome, Scope
from jevtui.shell.words import DOWNLOADED, FOUND, UNKNOWN, is_exact

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SAFE_SET_OPTION = re.compile(r"[-+][euxvoE]+|pipefail|errexit|nounset|xtrace")


def assign(call: Call, name: str, value: str) -> None:
    steers_zsh = call.shell.dialect is Dialect.ZSH and variables.steers_zsh(name, value)
    if steers_zsh or variables.steers_the_shell(name):
        call.exports(name, value)
    call.scope = call.scope.assign(name, value)


def _change_directory(call: Call, arguments: list[str]) -> Outcome:
    before = call.scope
    operands = [word for word in arguments if word not in ("--", "-L")]
    target = operands[0] if operands else call.shell.surroundings.home
    uses_stack = call.part.name != ("cd",)
    if uses_stack and call.shell.dialect is Dialect.POSIX:
        call.differs(call.part.name[0])
    if (uses_stack and not operands) or target.startswith(("-", "+")) or len(operands) > 1:
        target = UNKNOWN
    # `cd` resolves `..` in the text, before any link.
    paths = [posixpath.normpath(path) if is_exact(path) else UNKNOWN for path in call.paths(target)]
    after = Scope(tuple(dict.fromkeys(paths)), before.variables)
    may_be_gone = call.has_done(Kind.DELETE, Kind.MOVE)
    return Outcome(after, None if call.is_folder(target) and not may_be_gone else before, "")


def _declare(call: Call, arguments: list[str]) -> Outcome:
    if all(word.startswith("-") for word in arguments):
        call.does(Kind.SECRET, "prints every variable, secret ones too", *call.part.name)
    is_export = call.part.name == ("export",)
    if not is_export:
        call.unknown(f"uses {call.part.name[0]}, which changes how variables behave")
    for word in arguments:
        name, is_assignment, value = word.partition("=")
        if not _NAME.fullmatch(name):
            call.unknown("declares a variable in a way that cannot be followed")
        elif is_export:
            call.exports(name, value if is_assignment else call.scope.variables.get(name, UNKNOWN))
        elif not is_assignment:
            call.reads_variable(name, beside=False)
        if is_assignment and _NAME.fullmatch(name):
            call.scope = call.scope.assign(name, value)
    return call.unchanged("")


def _unset(call: Call, arguments: list[str]) -> Outcome:
    _assign_all(call, arguments, "")
    return call.unchanged("")


def _read(call: Call, arguments: list[str]) -> Outcome:
    names = [word for word in arguments if word != "-r"] or ["REPLY"]
    is_one_path = len(names) == 1 and FOUND in call.stdin and len(call.stdin.splitlines()) == 1
    value = call.stdin.strip() if is_one_path or call.stdin == DOWNLOADED else UNKNOWN
    _assign_all(call, names, value)
    return call.unchanged("")


def _assign_all(call: Call, names: list[str], value: str) -> None:
    for name in names:
        if _NAME.fullmatch(name):
            assign(call, name, value)
        else:
            call.unknown(f"uses {call.part.name[0]} in a way that cannot be followed")


def _set(call: Call, arguments: list[str]) -> Outcome:
    if not arguments:
        call.does(Kind.SECRET, "prints every variable, secret ones too", "set")
    elif not all(map(_SAFE_SET_OPTION.fullmatch, arguments)):
        call.unknown("changes the shell's options")
    return call.unchanged("")


def _evaluate(call: Call, arguments: list[str]) -> Outcome:
    return call.script(" ".join(arguments))


def _trap(call: Call, arguments: list[str]) -> Outcome:
    call.unknown("sets a command to run later")
    for script in [word for word in arguments if not word.startswith("-")][:1]:
        call.script(script)
    return call.unchanged("")


def _exit(call: Call, arguments: list[str]) -> Outcome:
    check_numbers(call, arguments)
    # With too many arguments, bash complains and carries on.
    return Outcome(None, None, "") if len(arguments) < 2 else call.unchanged("")


BUILTINS: dict[str, Callable[[Call, list[str]], Outcome]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _change_directory),
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _declare),
    "unset": _unset,
    "read": _read,
    "set": _set,
    "eval": _evaluate,
    "trap": _trap,
    "exit": _exit,
}
