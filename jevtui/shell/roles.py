"""What an operand or an option's value can be to a program, and the effects that follow."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from jevtui.shell import git_roles, remote_roles
from jevtui.shell.call import Call, quoted
from jevtui.shell.effects import Kind
from jevtui.shell.languages.inline import inspect_code, inspect_jq, inspect_sql
from jevtui.shell.languages.stream_editors import inspect_awk, inspect_sed
from jevtui.shell.options import Arguments
from jevtui.shell.scope import Outcome
from jevtui.shell.table import Program, find_program
from jevtui.shell.tasks import run_tasks
from jevtui.shell.words import DOWNLOADED, FOUND, UNKNOWN, is_exact, with_found

GIVES_CODE = frozenset({"script", "code", "module", "program"})
_PYTHON_TOOLS = re.compile(
    r"pytest|unittest|mypy|ruff|black|isort|flake8|pylint|pyright|coverage|compileall|py_compile"
    r"|pip|json\.tool|twine|tox|nox|django|jevtui|pre_commit|mkdocs"
    r"|doctest|sphinx"
)


@dataclass
class Use:
    """One program's use of its arguments."""

    call: Call
    program: Program
    arguments: Arguments
    # The main spelling of its last word.
    name: str
    sources: list[str] = field(default_factory=list)
    moves: bool = False
    # That of the command that this one wraps.
    outcome: Outcome | None = None


def apply_role(use: Use, role: str, words: list[str]) -> None:
    if role in _FOR_ALL:
        _FOR_ALL[role](use, words)
    else:
        for word in words:
            _FOR_EACH[role](use.call, word)


def _file(kind: Kind, call: Call, word: str, *, recursive: bool = False) -> None:
    if word and (word != "-" or kind in (Kind.DELETE, Kind.DISCARD)):
        call.touches(kind, word, recursive=recursive)


def _transfer(use: Use, words: list[str], *, moves: bool) -> None:
    use.sources, use.moves = words, moves
    for word in words:
        use.call.touches(Kind.READ, word)
    if (folder := use.arguments.value_of("-t", "--target-directory")) is not None:
        _destination(use, [f"{folder}/"])


def _destination(use: Use, words: list[str]) -> None:
    call, destination = use.call, words[0]
    is_folder = (
        len(use.sources) > 1 or destination.endswith(("/", ".")) or call.is_folder(destination)
    )
    is_folder &= use.arguments.value_of("-T", "--no-target-directory") is None
    workspace = call.shell.surroundings.workspace + "/"
    stays = all(f"{posixpath.normpath(p)}/".startswith(workspace) for p in call.paths(destination))
    if use.moves and destination == "/dev/null":
        call.does(Kind.DANGER, "throws files away by moving them onto a device", destination)
    for source in use.sources:
        name = posixpath.basename(source.rstrip("/"))
        call.touches(Kind.WRITE, f"{destination}/{name}" if is_folder else destination)
        if use.moves and stays:
            call.touches(Kind.MOVE, source, recursive=True)
        elif use.moves:
            call.touches(Kind.DELETE, source, recursive=True)


def _command(use: Use, words: list[str]) -> None:
    use.outcome = use.call.command(words)


def _environment(use: Use, words: list[str]) -> None:
    """`NAME=value` pairs, and then the command that gets them."""
    count = next((i for i, word in enumerate(words) if "=" not in word), len(words))
    for word in words[:count]:
        use.call.exports(*word.split("=", 1))
    if words[count:]:
        _command(use, words[count:])
    else:
        use.call.does(Kind.SECRET, "prints every variable, secret ones too", *use.call.part.name)


def _each(use: Use, words: list[str]) -> None:
    """A command that gets its last arguments from standard input, as under `xargs`."""
    call = use.call
    from_file = use.arguments.value_of("-a", "--arg-file") is not None
    is_plain = not from_file and not re.search(r"['\"\\]", call.stdin)
    items = call.stdin.split() if is_plain else [UNKNOWN]
    placeholder = use.arguments.value_of("-I", "-J", "-i", "--replace")
    if placeholder is None and use.arguments.value_of("-d", "--delimiter") is None:
        # A search may print several names, and the second may be an output file.
        commands = [words + items + [item for item in items if FOUND in item]]
    else:
        lines = items if FOUND in call.stdin or len(items) == 1 else [UNKNOWN, *items]
        commands = [with_found(words, placeholder or "{}", line) for line in lines]
        commands += [words + lines] * (placeholder is None)
    for argv in commands:
        call.shell.command(argv, call.scope, UNKNOWN, call.part)


def _package(use: Use, words: list[str]) -> None:
    """A command from a package, which is fetched unless the project has it, as under `npx`."""
    call = use.call
    workspace, _, _, disk = call.shell.surroundings
    tool = f"node_modules/.bin/{words[0]}"
    found = find_program((words[0],))
    is_tool = found and (found[1].behaviour.does or [None])[0] is Kind.TASK
    is_here = call.exists(tool) or call.exists(f"{workspace}/{tool}") or not disk.exists(workspace)
    if not (is_tool and is_here):
        call.does(Kind.NETWORK, f"may download and run {quoted(words[0])}")
    _command(use, words)


def _module(use: Use, words: list[str]) -> None:
    # A file in the directory wins over an installed module of the same name.
    use.call.touches(Kind.TASK, ".", "runs a Python module")
    if words[0] == "build":
        _command(use, ["pyproject-build", *words[1:]])
    elif _PYTHON_TOOLS.fullmatch(words[0]):
        _command(use, words)
    else:
        use.call.does(Kind.RUN, f"runs the module {quoted(words[0])}")
        apply_role(use, "argument", words[1:])


def _program(use: Use, words: list[str]) -> None:
    """A script's file and its arguments."""
    script = words[0]
    if posixpath.basename(script) in ("manage.py", "runtests.py", "artisan"):
        _command(use, [script if "/" in script else f"./{script}", *words[1:]])
        return
    if script not in ("-", "/dev/stdin"):
        use.call.runs_file(script)
    if script == "setup.py" and "upload" in words:
        use.call.does(Kind.DANGER, "publishes a package", script, "upload")
    apply_role(use, "argument", words[1:])


def _task(use: Use, words: list[str]) -> None:
    run_tasks(use.call, use.program.tasks, [word for word in words if word != "-"])


def _url(call: Call, word: str) -> None:
    if word.lower().startswith("file:"):
        call.touches(Kind.READ, re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", word))
    elif is_exact(word) and (name := posixpath.basename(word.partition("?")[0])):
        # `wget` and `curl -O` save it under this name.
        call.downloads_to(name)


def _upload(call: Call, word: str) -> None:
    if match := re.match(r"[^=@<]*=?[@<]([^;]+)", word):
        _file(Kind.READ, call, match[1])


def _download(call: Call, word: str) -> None:
    _file(Kind.WRITE, call, word)
    call.downloads_to(word)


def _block_operand(call: Call, word: str) -> None:
    key, _, value = word.partition("=")
    if key in ("if", "of"):
        call.touches(Kind.READ if key == "if" else Kind.WRITE, value)


def _unexpected(use: Use, words: list[str]) -> None:
    name = " ".join(use.call.part.name)
    use.call.unknown(f"jevtui does not know what {quoted(words[0])} means to {name}")
    apply_role(use, "argument", words)


def _process(call: Call, word: str) -> None:
    if word.isdigit():
        call.does(Kind.KILL, "stops a process", word)


def _statements(call: Call, word: str) -> None:
    """A database's name or file, or a statement for it."""
    call.mentions(word)
    inspect_sql(call, word)


def _archive(use: Use, words: list[str]) -> None:
    """tar's file, which it writes or reads by its mode."""
    given = {name for name, _, _ in use.arguments.options}
    kind = Kind.EDIT if given & {"-r", "-u", "--append", "--update", "--delete"} else Kind.READ
    _file(Kind.WRITE if given & {"-c", "--create"} else kind, use.call, words[0])


def _in_package(use: Use, words: list[str]) -> None:
    """`yarn workspace NAME`, and what yarn is to do there."""
    use.call.packages.append(words[0])
    _task(use, words[2:] if words[1:2] == ["run"] else words[1:])


def _package_script(call: Call, word: str) -> None:
    """A script's name or a pattern of them, with its arguments, as `run-s` takes it."""
    call.command(["npm", "run", "--", *word.split()])


def _script_or_task(call: Call, word: str) -> None:
    runner, is_shorthand, name = word.partition(":")
    if is_shorthand and runner in ("npm", "pnpm", "yarn", "bun"):
        _package_script(call, name)
    else:
        _script(call, word)


def _script(call: Call, word: str) -> None:
    if word == DOWNLOADED:
        call.runs_download()
    else:
        call.subshell(word)


_FOR_EACH: dict[str, Callable[[Call, str], None]] = {
    "text": lambda call, word: None,
    "pair": lambda call, word: None,
    "argument": Call.mentions,
    "subcommand": Call.mentions,
    "foreign": lambda call, word: call.unknown(f"uses {quoted(word)}, from outside the project"),
    "statements": _statements,
    **{kind.value: partial(_file, kind) for kind in (Kind.LIST, Kind.READ, Kind.SEARCH)},
    **{kind.value: partial(_file, kind) for kind in (Kind.EDIT, Kind.WRITE, Kind.DELETE)},
    "delete-tree": partial(_file, Kind.DELETE, recursive=True),
    "revision": git_roles.revision,
    "filter": lambda call, word: None if word[0] == "!" else _file(Kind.SEARCH, call, word),
    "project": lambda call, word: call.touches(Kind.TASK, word.partition("::")[0], "runs code"),
    "chdir": Call.enter,
    "url": _url,
    "upload": _upload,
    "download": _download,
    "variable": partial(Call.reads_variable, beside=False),
    "process": _process,
    "git-setting": git_roles.setting,
    "git-value": git_roles.value,
    "mount": remote_roles.mount,
    "named-file": partial(_file, Kind.READ),
    "workspace": lambda call, word: call.packages.append(word),
    "package-script": _package_script,
    "script-or-task": _script_or_task,
    "block-operand": _block_operand,
    "script": _script,
    "code": inspect_code,
    "sed": inspect_sed,
    "awk": inspect_awk,
    "jq": inspect_jq,
    "sql": inspect_sql,
}
_FOR_ALL: dict[str, Callable[[Use, list[str]], None]] = {
    "checkout": lambda use, words: git_roles.checkout(use.call, words, use.arguments.separator),
    "discard": lambda use, words: git_roles.discard(
        use.call, words, use.arguments.value_of("-s", "--source")
    ),
    "archive": _archive,
    "wrapped": _command,
    "in-package": _in_package,
    "copy": partial(_transfer, moves=False),
    "move": partial(_transfer, moves=True),
    "destination": _destination,
    "command": _command,
    "environment": _environment,
    "each": _each,
    "package": _package,
    "module": _module,
    "program": _program,
    "words": lambda use, words: _script(use.call, " ".join(words)),
    "task": _task,
    "task-line": _task,
    "named-task": lambda use, words: _task(use, [use.name, *words]),
    "remote": lambda use, words: remote_roles.elsewhere(use.call, " ".join(words)),
    "contained": lambda use, words: remote_roles.elsewhere(use.call, shlex.join(words)),
    "bucket-copy": lambda use, words: remote_roles.bucket_copy(use.call, words),
    "unexpected": _unexpected,
}
ROLES = frozenset({*_FOR_EACH, *_FOR_ALL, "flag", "suffix", "all-packages"})
