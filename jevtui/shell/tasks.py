"""A named task is judged by its body where that can be read, and else by its name."""

import posixpath
import re
import shlex

from jevtui.shell.call import Call, quoted
from jevtui.shell.effects import CHANGES, Kind
from jevtui.shell.scope import Scope
from jevtui.shell.table import find_program
from jevtui.shell.task_files import DEFAULT_TASK, READERS, UNRESOLVED, Body
from jevtui.shell.words import UNKNOWN, is_exact

_CONVENTIONAL = re.compile(
    r"(?::?[\w-]+:(?=test$|build$|check$))*(?:tests?|build|lint|fmt|format|check|type-?check|types|compile|vet|cover(?:age)?"
    r"|all|unit|assemble|verify|package)(?:[:_.-][\w:.-]*)?"
)
_REACHES_OUT = re.compile(r"deploy|publish|release|push|upload|prod|install|docker|migrat")
_SHIPS = re.compile(r"(?:deploy|publish|release)(?:[:_.A-Z-].*)?")
_TAKE_SEVERAL_TASKS = frozenset({"make", "targets", "phases"})
# With these, the script is not the one in the nearest package.json.
_OTHER_PACKAGES = re.compile(r"-[wrF]|--(?:filter|workspaces?|recursive)(?:=.*)?")
_UNCLEAR = frozenset({Kind.UNKNOWN, Kind.UNPARSED, Kind.RUN, Kind.INLINE})


def run_tasks(call: Call, runner: str, words: list[str]) -> None:
    words = [word for word in words if word != "--"]
    if runner == "package" and any(map(_OTHER_PACKAGES.fullmatch, call.part.argv)):
        runner = "named"
    if runner not in _TAKE_SEVERAL_TASKS:
        _run(call, runner, words[0] if words else DEFAULT_TASK, words[1:])
        return
    for word in words:
        if "=" in word:
            call.exports(*word.split("=", 1))
    for name in [word for word in words if "=" not in word] or [DEFAULT_TASK]:
        # In Maven and Gradle, `clean` is built in and deletes only build output.
        _run(call, runner, "build" if (runner, name) == ("phases", "clean") else name, [])


def _run(call: Call, runner: str, name: str, arguments: list[str]) -> None:
    call.touches(Kind.TASK, ".", f"runs the task {quoted(name)}")
    if _SHIPS.fullmatch(name):
        call.does(Kind.DANGER, "publishes or deploys, to go by its name", name)
    if not all(map(is_exact, [name, *arguments])):
        call.unknown("gives a task an argument that is only known when it runs")
        return
    for directory in call.scope.directories:
        folder, body = _find_body(call, runner, directory, name, shlex.join(arguments))
        if (
            call.part.argv[0] == "bun"
            and call.part.name[1:] != ("run",)
            and name in ("test", "build")
        ):
            body = None  # Bun's own commands, whatever package.json says.
        if body is None and runner == "package" and _is_tool(call, name):
            call.command([name, *arguments])
            continue
        if body:
            _walk_body(call, folder, body)
        if not (body and body.is_whole):
            _judge_by_name(call, name, arguments)


def _is_tool(call: Call, name: str) -> bool:
    """yarn, pnpm and bun run an installed program when no script has its name."""
    is_task_name = _CONVENTIONAL.fullmatch(name)
    return call.part.name[0] != "npm" and not is_task_name and bool(find_program((name,)))


def _judge_by_name(call: Call, name: str, arguments: list[str]) -> None:
    if name != DEFAULT_TASK and (not _CONVENTIONAL.fullmatch(name) or _REACHES_OUT.search(name)):
        call.unknown(f"runs the task {quoted(name)}, whose body cannot be read")
    for word in arguments:
        call.mentions(word)
        if word == ":::":
            call.unknown("runs several tasks")


def _walk_body(call: Call, folder: str, body: Body) -> None:
    parts = call.shell.parts
    first = len(parts)
    for script in body.scripts:
        call.shell.script(script, Scope((folder,), {}), UNKNOWN, call.part, beside=False)
    if not body.is_whole:
        # The name decides; what the visible part shows of danger or the network still counts.
        for part in parts[first:]:
            part.effects = [
                effect
                for effect in part.effects
                if effect.kind not in _UNCLEAR and UNRESOLVED not in effect.path
            ]


def _find_body(
    call: Call, runner: str, folder: str, name: str, arguments: str
) -> tuple[str, Body | None]:
    if runner not in READERS or not is_exact(folder):
        return folder, None
    file_names, read = READERS[runner]
    folder = posixpath.normpath(folder)
    while True:
        for path in (posixpath.join(folder, file_name) for file_name in file_names):
            if _changed_earlier(call, path):
                call.unknown(f"runs a task from {posixpath.basename(path)} just after changing it")
            if (text := call.shell.surroundings.disk.read(path)) is not None:
                try:
                    return folder, read(text, name, arguments)
                except (ValueError, RecursionError):
                    return folder, None
        # Every runner but make also looks in the folders above.
        if runner == "make" or folder == posixpath.dirname(folder):
            return folder, None
        folder = posixpath.dirname(folder)


def _changed_earlier(call: Call, path: str) -> bool:
    return any(
        effect.kind in CHANGES and posixpath.normpath(effect.path) == path
        for part in call.shell.parts
        for effect in part.effects
    )
