"""A named task is judged by its body where that can be read, and else by its name."""

import posixpath
import re

from jevtui.secrets.names import is_secret_path
from jevtui.shell.call import Call, quoted
from jevtui.shell.dialects import Dialect
from jevtui.shell.naming import is_conventional, is_local_work, is_server, reaches_out
from jevtui.shell.operations import CHANGES, Kind, Operation, Part
from jevtui.shell.scope import Scope
from jevtui.shell.table import find_program
from jevtui.shell.task_files import READERS
from jevtui.shell.task_files.package import MAX_PACKAGES, package_folders
from jevtui.shell.task_files.recipes import DEFAULT_TASK, UNRESOLVED, Body, Task
from jevtui.shell.words import UNKNOWN, is_exact

_TAKE_SEVERAL_TASKS = frozenset({"make", "targets", "phases", "monorepo", "environments"})
# `$(BUILD)/*` is `/*` if the variable turns out to be empty.
_MAY_BE_ROOT = re.compile(rf"{UNRESOLVED}/\*?$")
_SCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?$|\.sh$|^\.{0,2}/")
_UNREADABLE = frozenset({Kind.UNKNOWN, Kind.UNLISTED, Kind.RUN, Kind.INLINE})
_PYTHON_ENVIRONMENT = re.compile(r"py(?:py)?[\d.]*(?=-|$)|^(?:mypy|flake8|ruff|docs|typing|style)$")


def run_tasks(call: Call, runner: str, words: list[str]) -> None:
    words = [word for word in words if word != "--"]
    if runner not in _TAKE_SEVERAL_TASKS:
        _run(call, runner, words[0] if words else DEFAULT_TASK, words[1:])
        return
    for word in words:
        if "=" in word:
            call.exports(*word.split("=", 1))
    names = [name for word in words if "=" not in word for name in word.split(",")]
    for name in names or [DEFAULT_TASK]:
        if runner == "environments":
            name = _PYTHON_ENVIRONMENT.sub("test", name)
        _run(call, runner, name, [])


def _run(call: Call, runner: str, name: str, arguments: list[str]) -> None:
    if call.part.name[0] == "bun" and _SCRIPT_FILE.search(name):
        call.runs_file(name)
        for word in arguments:
            call.mentions(word)
        # `bun run` prefers a script of that name to the file.
        if not any(
            _bodies(call, runner, Task(name, [], each, call.home))
            for each in call.scope.directories
        ):
            return
    call.touches(Kind.TASK, ".", f"runs the task {quoted(name)}")
    call.suspects(name)
    if is_server(name):
        call.touches(Kind.SERVE, ".", "starts the project's server")
    if not all(map(is_exact, [name, *arguments])):
        call.unknown("gives a task an argument that is only known when it runs")
        return
    for directory in call.scope.directories:
        bodies = _bodies(call, runner, Task(name, arguments, directory, call.home))
        if not bodies and runner == "package" and _is_tool(call, name):
            call.command([name, *arguments])
            continue
        for folder, body in bodies:
            parts = _walk_body(call, folder, body)
            if is_server(name):
                _take_scripts_for_the_server(parts)
        # Turbo and Nx also run whatever their own files say that the task depends on.
        if not bodies or runner == "monorepo" or not all(body.is_whole for _, body in bodies):
            _judge_by_name(call, name, arguments)


def _is_tool(call: Call, name: str) -> bool:
    """yarn, pnpm and bun run an installed program when no script has its name."""
    may_be_tool = call.part.name[0] != "npm" and not is_conventional(name)
    return may_be_tool and bool(find_program((name,)))


def _judge_by_name(call: Call, name: str, arguments: list[str]) -> None:
    if name != DEFAULT_TASK and not is_local_work(name.removesuffix("*")) and not is_server(name):
        kind = Kind.NETWORK if reaches_out(name) else Kind.UNKNOWN
        call.does(kind, f"runs the task {quoted(name)}, whose body cannot be read")
    if is_server(name) and arguments:
        call.does(Kind.SYSTEM, "gives a server arguments that may open it to the network")
    call.writes_outputs(arguments)
    for word in arguments:
        call.mentions(word)
        if word == ":::":
            call.unknown("runs several tasks")


def gate_lifecycle_scripts(call: Call, folder: str) -> None:
    """An install runs these. Like those of the dependencies they need not be readable."""
    for name in ("preinstall", "install", "postinstall", "prepare"):
        for _, body in _nearest_body(
            call, "package", Task(name, [], folder, call.home), climbs=False
        ):
            for part in _walk_body(call, folder, body):
                part.operations = [each for each in part.operations if each.kind not in _UNREADABLE]


def _take_scripts_for_the_server(parts: list[Part]) -> None:
    """The file that `npm run dev` hands to node is the project's server."""
    for part in parts:
        part.operations = [
            each._replace(kind=Kind.SERVE) if each.kind is Kind.RUN and each.path else each
            for each in part.operations
        ]


def _walk_body(call: Call, folder: str, body: Body) -> list[Part]:
    parts = call.shell.parts
    first = len(parts)
    call.part.bodies += tuple(body.scripts)
    # A task's runner picks its own shell, and the project wrote the body for that one.
    with call.shell.reading(Dialect.BASH):
        for script in body.scripts:
            call.shell.script(script, Scope((folder,), {}), UNKNOWN, call.part, beside=False)
    for part in parts[first:]:
        part.operations = [kept for operation in part.operations if (kept := _with_gaps(operation))]
    return parts[first:]


def _with_gaps(operation: Operation) -> Operation | None:
    """A path that only the runner knows may be read or tested, but a change to it is unknown."""
    if UNRESOLVED not in operation.path:
        return operation
    tail = operation.path.rpartition(UNRESOLVED)[2]
    if operation.kind not in CHANGES and not is_secret_path(tail):
        return None
    recursive = operation.recursive and bool(_MAY_BE_ROOT.search(operation.path))
    return operation._replace(path=UNKNOWN + tail, recursive=recursive)


def _bodies(call: Call, runner: str, task: Task) -> list[tuple[str, Body]]:
    """Each folder in which the task is defined, and its body there."""
    is_bun = call.part.name[0] == "bun" and call.part.name[1:] != ("run",)
    # `bun test` and `bun build` are Bun's own, whatever package.json says.
    if not is_exact(task.folder) or (is_bun and task.name in ("test", "build")):
        return []
    here = posixpath.normpath(task.folder)
    selectors = call.packages or (["*"] if runner == "monorepo" else [])
    runner = "package" if runner == "monorepo" else runner
    if runner not in READERS:
        return []
    if not selectors:
        # Every runner but make also looks in the folders above.
        return _nearest_body(call, runner, task._replace(folder=here), climbs=runner != "make")
    folders = package_folders(call.shell.surroundings.disk, here, selectors)
    if folders is None:
        call.unknown(f"runs a task in more than {MAX_PACKAGES} packages")
    # The root may be among them, unless its own script is what runs them.
    if not call.part.parent and not folders:
        folders = [here]
    return [
        found
        for folder in folders or []
        for found in _nearest_body(call, runner, task._replace(folder=folder), climbs=False)
    ]


def _nearest_body(call: Call, runner: str, task: Task, *, climbs: bool) -> list[tuple[str, Body]]:
    file_names, read = READERS[runner]
    disk = call.shell.surroundings.disk
    while True:
        for path in (posixpath.join(task.folder, file_name) for file_name in file_names):
            if call.has_changed(path):
                call.unknown(f"runs a task from {posixpath.basename(path)} just after changing it")
            if (text := disk.read(path)) is not None:
                try:
                    body = read(text, task)
                except (ValueError, RecursionError):
                    return []
                return [(task.folder, body)] if body else []
            if disk.exists(path) and not disk.is_folder(path):
                call.unknown(f"runs a task from {posixpath.basename(path)}, which cannot be read")
                return []
        if not climbs or task.folder == posixpath.dirname(task.folder):
            return []
        task = task._replace(folder=posixpath.dirname(task.folder))
