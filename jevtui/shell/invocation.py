"""Interprets one command by its program's entry in the table."""

import posixpath
import re
from dataclasses import replace

from jevtui.shell.builtins import BUILTINS
from jevtui.shell.call import Call, quoted
from jevtui.shell.help_and_version import explains_itself, note_diversion
from jevtui.shell.installs import locked_install
from jevtui.shell.languages.find import interpret_find
from jevtui.shell.operations import Kind
from jevtui.shell.options import Arguments, Gate, assign_roles, choose_behaviour, sort_arguments
from jevtui.shell.output import output_of
from jevtui.shell.roles import GIVES_CODE, apply_role
from jevtui.shell.roles.files import own_pattern
from jevtui.shell.roles.use import Use
from jevtui.shell.scope import Outcome, either
from jevtui.shell.table import Behaviour, Program, find_program
from jevtui.shell.verbs import USUAL_DRY_RUN, gate_by_verbs
from jevtui.shell.words import DOWNLOADED, is_exact

_SYSTEM_FOLDERS = frozenset(
    {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
)
_PROJECT_TOOL = re.compile(
    r"(?:^|/)(?:\.?venv/bin/|node_modules/\.bin/|vendor/bin/|gradlew$|mvnw$|runtests\.py$|manage\.py$"
    r"|artisan$|bin/(?:rails|rake|rspec)$)"
)
_VERSION_SUFFIX = re.compile(r"[-\d.]+$|(?<=^mkfs)\..*|@[\w.^~-]+$")
_DONE_HERE = frozenset({Kind.LIST, Kind.SEARCH, Kind.TASK, Kind.GIT, Kind.SERVE})
_FIND = ("find", "gfind")
_TOOLCHAIN = re.compile(r"\+[\w.-]+")


def invoke(call: Call, argv: list[str]) -> Outcome:
    path, *words = argv
    folder, name = posixpath.split(path)
    call.part.argv, call.part.name, call.part.arguments = argv, (name,), words
    if not is_exact(path):
        if DOWNLOADED in path:
            call.runs_download()
        return _unlisted(call, "runs a program that is only known when it runs")
    if not folder and name in BUILTINS:
        return BUILTINS[name](call, words)
    if (listed := _listed_spelling(name)) != name:
        # A disk that ignores case runs `rm` for `RM`, and any other may have a different program.
        call.unknown(f"{quoted(name)} is {listed} only on a disk that ignores case")
        name = listed
        call.part.name = (name,)
    found = find_program((name,)) or find_program((_VERSION_SUFFIX.sub("", name),))
    if folder and folder not in _SYSTEM_FOLDERS:
        if found and _PROJECT_TOOL.search(path):
            call.touches(Kind.TASK, folder, f"runs the project's {name}")
        else:
            call.runs_file(path)
    if name in _FIND:
        return interpret_find(call, words)
    if not found:
        return _unlisted(call, f"{quoted(name)} is a program that jevtui does not know")
    before = call.scope
    outcome = _interpret(call, *found, words)
    note_diversion(call, found[1])
    # `-C` moves only the program, but `command cd` and `time cd` move the shell.
    after = before if outcome.after is call.scope else either(before, outcome.after)
    return Outcome(after, after, outcome.output)


def _listed_spelling(name: str) -> str:
    lower = name.lower()
    if lower == name or find_program((name,)):
        return name
    is_known = (
        lower in _FIND or find_program((_VERSION_SUFFIX.sub("", lower),)) or find_program((lower,))
    )
    return lower if is_known else name


def _unlisted(call: Call, why: str) -> Outcome:
    call.unknown(why)
    words = call.part.arguments
    call.suspects(call.part.name[0])
    gate_by_verbs(call, words, USUAL_DRY_RUN)
    call.writes_outputs(words)
    for word in words:
        call.mentions(word)
    # After `--`, a program that jevtui knows is likely one that this one runs.
    if "--" in words[:-1] and find_program((words[start := words.index("--") + 1],)):
        call.command(words[start:])
    return call.unchanged()


def _interpret(call: Call, name: tuple[str, ...], program: Program, words: list[str]) -> Outcome:
    call.part.arguments = words
    if "toolchain" in program.styles and words and _TOOLCHAIN.fullmatch(words[0]):
        words = words[1:]
    arguments = sort_arguments(program, words)
    use = Use(call, program, arguments, name[-1])
    behaviour, gates = choose_behaviour(program, arguments)
    if len(words) == 1 and explains_itself(name, program, words[0]):
        return call.unchanged()
    if locked_install(call):
        return call.unchanged()
    if use.is_dry_run:
        behaviour, gates = _rehearsed(behaviour, gates)
    for word in arguments.unlisted[:1]:
        if not behaviour.does or behaviour.does[0] in {*_DONE_HERE, Kind.FORGE, Kind.INSPECT}:
            kind = Kind.UNLISTED if word.startswith("-") else Kind.UNKNOWN
            call.does(kind, _describe_unlisted(call, word))
    _apply_options(use, arguments, behaviour.operands)
    call.part.directories = call.scope.directories
    if name == ("git",) and _is_in_planted_repository(call):
        call.unknown("runs git in a bare repository, whose config may run commands")
    if arguments.subcommand and (inner := find_program((*name, arguments.subcommand[0]))):
        # An option that is not listed may take the apparent subcommand for its value.
        for option in [each for each, _, _ in arguments.options if each not in program.options][:1]:
            call.unknown(_describe_unlisted(call, option))
        call.part.name += (arguments.subcommand[0],)
        return _interpret(call, *inner, arguments.subcommand[1:])
    operands = arguments.operands or behaviour.default.split()
    if "globs" in program.styles:
        operands = [path for word in operands for path in own_pattern(call, word)]
    dealt = assign_roles(behaviour.operands, operands)
    for kind, why, triggers in gates:
        call.does(kind, why, *call.part.name, *triggers)
    if behaviour.does and not gates:
        kind, why = behaviour.does
        if kind is Kind.SEARCH and any(role in ("search", "revision") for role, _ in dealt):
            kind = Kind.LIST
        if kind is Kind.FORGE and name[0] == "git":
            # A fetch goes by the settings of the repository that it runs in.
            call.touches(Kind.LIST, ".")
        if kind in _DONE_HERE:
            call.touches(kind, ".", why)
        else:
            call.does(kind, why, *call.part.name)
    has_unlisted_subcommand = program.subcommands and dealt and dealt[-1][0] == "unexpected"
    has_verbs = "subcommand..." in behaviour.operands or "verbs" in program.styles
    if not gates and (has_verbs or has_unlisted_subcommand):
        is_local = not has_verbs or "local" in program.styles
        is_service = "service" in program.styles
        gate_by_verbs(call, words, program.dry_run, is_local=is_local, is_service=is_service)
    for role, dealt_words in dealt:
        apply_role(use, role, dealt_words)
    given = {role for _, role, _ in arguments.options}
    given |= {role for role, dealt_words in dealt if dealt_words[0] not in ("-", "/dev/stdin")}
    if behaviour.input and not given & GIVES_CODE:
        apply_role(use, behaviour.input, [call.stdin])
    return use.outcome or call.unchanged(output_of(call, behaviour.prints, dealt))


def _rehearsed(behaviour: Behaviour, gates: list[Gate]) -> tuple[Behaviour, list[Gate]]:
    """A dry run destroys nothing. It may still print a secret, and it is never allowed locally."""
    if behaviour.does and behaviour.does[0] is Kind.DANGER:
        behaviour = replace(behaviour, does=(Kind.NETWORK, "rehearses a change"))
    return behaviour, [gate for gate in gates if gate[0] is not Kind.DANGER]


def _apply_options(use: Use, arguments: Arguments, roles: tuple[str, ...]) -> None:
    # A change of directory comes first: the other paths are relative to it.
    for _, role, value in sorted(arguments.options, key=lambda option: option[1] != "chdir"):
        if role in ("module", "wrapped"):
            apply_role(use, role, [value, *arguments.operands])
            arguments.operands = []
        elif role == "all-packages":
            use.call.packages.append("*")
        elif role != "flag" and value:
            apply_role(use, role, [value])
        if role == "code" and roles != ("edit...",):
            # With the code given, no operand is a script.
            apply_role(use, "argument", arguments.operands)
            arguments.operands = []


def _is_in_planted_repository(call: Call) -> bool:
    """Plain files can make a folder a bare repository, whose config names commands for git."""
    workspace, disk = call.workspace, call.disk
    for folder in filter(is_exact, map(posixpath.normpath, call.scope.directories)):
        while folder.startswith(workspace) and folder != "/" and not disk.exists(f"{folder}/.git"):
            if disk.exists(f"{folder}/HEAD"):
                return True
            folder = posixpath.dirname(folder)
    return False


def _describe_unlisted(call: Call, word: str) -> str:
    program = " ".join(call.part.name)
    if word.startswith("-"):
        return f"{quoted(word)} is an option of {program} that jevtui does not know"
    return f"gives {program} an argument that is only known when it runs"
