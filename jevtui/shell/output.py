"""What a command prints, as far as the next command or a substitution depends on it."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.operations import CHANGES, Kind
from jevtui.shell.roles.processes import ids_on_port
from jevtui.shell.words import DOWNLOADED, FOUND, ON_PORT, TOKEN, UNKNOWN, is_exact

_TAME = re.compile(rf"[\w+%~^@{{}}/{TOKEN}-]+(?:\.\w[\w/-]*)*(?:=\w*)?")
_FILE_ROLES = frozenset({"list", "read", "search", "revision"})


def output_of(call: Call, prints: str, dealt: list[tuple[str, list[str]]]) -> str:
    files = [word for role, words in dealt if role in _FILE_ROLES for word in words if word != "-"]
    match prints:
        case "":
            return UNKNOWN
        case "token":
            # Some programs print back what they are given.
            return TOKEN if all(map(_TAME.fullmatch, call.part.arguments)) else UNKNOWN
        case "commit":
            return output_of(call, "token", dealt) if len(dealt[0][1]) == 1 else UNKNOWN
        case "port":
            return ids_on_port(call) or UNKNOWN
        case "go-folder":
            return f"{call.home}/go/pkg/mod" if call.part.arguments == ["GOMODCACHE"] else UNKNOWN
        case "names":
            # ls prints what a folder holds without the folder's own name.
            has_folder = any(call.is_folder(each) or "." not in each[1:] for each in files)
            return found_names(
                call, list(dict.fromkeys([*files, "."])) if has_folder else files or ["."]
            )
        case "download":
            return DOWNLOADED
        case "arguments":
            return _echo(call.part.arguments)
        case "format":
            return _printf([word for _, words in dealt for word in words])
        case "input":
            downloaded = any(map(call.was_downloaded, files))
            return DOWNLOADED if downloaded else _process_id(call, files) if files else call.stdin
        case "lines":
            # Some of the input's lines: found names stay found names, and other text is lost.
            is_kept = FOUND in call.stdin or call.stdin.startswith(ON_PORT)
            return call.stdin if is_kept and not files else UNKNOWN
        case "paths":
            return found_names(call, files or ["."])
        case "directory":
            return call.scope.directories[0] if len(call.scope.directories) == 1 else UNKNOWN
        case "repository":
            return _repository_root(call)
        case "temporary":
            return f"{call.shell.surroundings.temp}/tmp.new"
    raise ValueError(f"no such output: {prints}")


def found_names(call: Call, roots: list[str], pattern: str = "*") -> str:
    """Stands for every name that a search of `roots` could print."""
    disk = call.shell.surroundings.disk
    # A file that is named like an option would become one.
    if any(disk.glob(folder, "-*") != [] for folder in filter(is_exact, call.scope.directories)):
        return UNKNOWN
    return "".join(
        f"./{FOUND}/{root}\n" if root.startswith("*") else f"{root}/{FOUND}/{pattern}\n"
        for root in roots
    )


def _process_id(call: Call, files: list[str]) -> str:
    """The number in a `.pid` file, unless this command line can have changed it."""
    paths = [path for file in files for path in call.paths(file)]
    if len(paths) > 1 or not is_exact(paths[0]) or not paths[0].endswith(".pid"):
        return UNKNOWN
    may_change = call.has_done(*CHANGES, Kind.TASK, Kind.GIT, Kind.SERVE)
    text = "" if may_change else call.disk.read(paths[0]) or ""
    return text if re.fullmatch(r"[0-9]{1,10}\n?", text) else UNKNOWN


def _echo(arguments: list[str]) -> str:
    text = " ".join(arguments) + "\n"
    # Shells disagree on echo's options and escapes.
    return text + UNKNOWN if text.startswith("-") or "\\" in text else text


def _printf(words: list[str]) -> str:
    template, *values = words or [""]
    template = template.replace("\\n", "\n")
    slots = template.count("%s")
    if re.search(r"\\|%(?!s)", template) or len(template) * len(values) > 100_000:
        return template + UNKNOWN
    # The format is used again for as long as there are values.
    rounds = max(1, -(-len(values) // slots)) if slots else 1
    pending = iter(values)
    return re.sub("%s", lambda _: next(pending, ""), template * rounds)


def _repository_root(call: Call) -> str:
    workspace, disk = call.workspace, call.disk
    if len(call.scope.directories) > 1 or not is_exact(folder := call.scope.directories[0]):
        return UNKNOWN
    while folder != "/":
        if disk.exists(f"{folder}/.git") or (folder == workspace and not disk.exists(workspace)):
            return folder
        folder = posixpath.dirname(folder)
    return UNKNOWN
