"""Arguments that are another command, a script or a task."""

import posixpath
import re
import shlex

from jevtui.shell.call import Call, quoted
from jevtui.shell.dialects import Dialect, dialect_named
from jevtui.shell.naming import danger_in
from jevtui.shell.operations import Kind
from jevtui.shell.roles.use import Use
from jevtui.shell.table import find_program
from jevtui.shell.task_files import READERS
from jevtui.shell.tasks import run_tasks
from jevtui.shell.words import DOWNLOADED, FOUND, UNKNOWN, is_exact, with_found

_COMMAND_OF_PACKAGE = {"@biomejs/biome": "biome", "@playwright/test": "playwright"}
_PYTHON_TOOLS = re.compile(
    r"pytest|unittest|mypy|ruff|black|isort|flake8|pylint|pyright|coverage|compileall|py_compile"
    r"|pip|json\.tool|twine|tox|nox|django|jevtui|pre_commit|mkdocs"
    r"|doctest|sphinx|uvicorn|flask"
)


def command(use: Use, words: list[str]) -> None:
    use.outcome = use.call.command(words)


def words_or_command(use: Use, words: list[str]) -> None:
    """A command that the program may run as it is, or join into a line for a shell."""
    line = " ".join(words)
    script(use.call, line, Dialect.POSIX)
    if words[1:] and shlex.join(words) != line:
        use.call.command(words)


def linter(use: Use, words: list[str]) -> None:
    """A linter's name and its arguments, or else the arguments alone, for ESLint."""
    is_name = re.fullmatch(r"\w[\w-]*", words[0]) and not use.call.is_folder(words[0])
    use.call.command(words if is_name else ["eslint", *words])


def environment(use: Use, words: list[str]) -> None:
    """`NAME=value` pairs, and then the command that gets them."""
    count = next((i for i, word in enumerate(words) if "=" not in word), len(words))
    for word in words[:count]:
        use.call.exports(*word.split("=", 1))
    if words[count:]:
        command(use, words[count:])
    else:
        use.call.does(Kind.SECRET, "prints every variable, secret ones too", *use.call.part.name)


def each(use: Use, words: list[str]) -> None:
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
        if placeholder is None:
            commands.append(words + lines)
    for argv in commands:
        call.shell.command(argv, call.scope, UNKNOWN, call.part)


def package(use: Use, words: list[str]) -> None:
    """A command from a package, which is fetched unless the project has it, as under `npx`."""
    call = use.call
    workspace, disk = call.workspace, call.disk
    words = [_COMMAND_OF_PACKAGE.get(words[0], words[0]), *words[1:]]
    tool = f"node_modules/.bin/{words[0]}"
    found = find_program((words[0],))
    is_tool = found and (found[1].behaviour.does or [None])[0] in (Kind.TASK, Kind.SERVE)
    is_here = call.exists(tool) or call.exists(f"{workspace}/{tool}") or not disk.exists(workspace)
    if not (is_tool and is_here):
        call.does(Kind.NETWORK, f"may download and run {quoted(words[0])}")
    command(use, words)


def module(use: Use, words: list[str]) -> None:
    # A file in the directory wins over an installed module of the same name.
    use.call.touches(Kind.TASK, ".", "runs a Python module")
    if words[0] == "build":
        command(use, ["pyproject-build", *words[1:]])
    elif _PYTHON_TOOLS.fullmatch(words[0]):
        command(use, words)
    else:
        kind = Kind.SYSTEM if words[0] == "http.server" else Kind.RUN
        use.call.does(kind, f"runs the module {quoted(words[0])}")
        for word in words[1:]:
            use.call.mentions(word)


def program(use: Use, words: list[str]) -> None:
    """A script's file and its arguments."""
    file = words[0]
    if posixpath.basename(file) in ("manage.py", "runtests.py", "artisan"):
        command(use, [file if "/" in file else f"./{file}", *words[1:]])
        return
    if file not in ("-", "/dev/stdin"):
        use.call.runs_file(file)
    if file == "setup.py" and "upload" in words:
        use.call.does(Kind.DANGER, "publishes a package", file, "upload")
    for word in words[1:]:
        use.call.mentions(word)


def task(use: Use, words: list[str]) -> None:
    names = [word for word in words if word != "-"]
    if use.is_dry_run and all(map(danger_in, names)) and names and not _runs_when_dry(use.call):
        use.call.unknown("prints what a task would run")
    else:
        run_tasks(use.call, use.program.tasks, names)


def _runs_when_dry(call: Call) -> bool:
    """Even `make -n` runs a line that starts with `+` or names `$(MAKE)`."""
    paths = [path for name in READERS["make"][0] for path in call.paths(name)]
    texts = [call.disk.read(path) or "" for path in filter(is_exact, paths)]
    return any(re.search(r"(?m)^\t[@ -]*\+|\$[({]MAKE[)}]|^-?include\b", text) for text in texts)


def test_file(call: Call, word: str) -> None:
    """What follows `rake test`: a file of tests, or else one more task."""
    if re.search(r"/|\.(?:rb|php)\b", word) and not re.search(r"[=\[]", word):
        call.touches(Kind.TASK, word, "runs code")
    else:
        call.unknown(f"also runs the task {quoted(word)}")
        call.suspects(word)


def in_package(use: Use, words: list[str]) -> None:
    """`yarn workspace NAME`, and what yarn is to do there."""
    use.call.packages.append(words[0])
    task(use, words[2:] if words[1:2] == ["run"] else words[1:])


def package_script(call: Call, word: str) -> None:
    """A script's name or a pattern of them, with its arguments, as `run-s` takes it."""
    call.command(["npm", "run", "--", *word.split()])


def script_or_task(call: Call, word: str) -> None:
    runner, is_shorthand, name = word.partition(":")
    if is_shorthand and runner in ("npm", "pnpm", "yarn", "bun"):
        package_script(call, name)
    else:
        script(call, word)


def script(call: Call, word: str, dialect: Dialect = Dialect.BASH) -> None:
    if word == DOWNLOADED:
        call.runs_download()
    else:
        call.subshell(word, dialect)


def own_script(call: Call, word: str) -> None:
    """A script in the language of the shell that is given it."""
    name = call.part.name[0]
    script(call, word, call.shell.dialect if name in ("source", ".") else dialect_named(name))


def shell_option(call: Call, word: str) -> None:
    if word not in ("pipefail", "errexit", "nounset", "xtrace"):
        call.unknown("changes the shell's options")
