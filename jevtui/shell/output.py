"""What a command prints, as far as the next command or a substitution depends on it."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.words import DOWNLOADED, FOUND, TOKEN, UNKNOWN, is_exact

_FILE_ROLES = frozenset({"list", "read", "search", "revision"})


def output_of(call: Call, prints: str, dealt: list[tuple[str, list[str]]]) -> str:
    files = [word for role, words in dealt if role in _FILE_ROLES for word in words if word != "-"]
    match prints:
        case "":
            return UNKNOWN
        case "token":
            return TOKEN
        case "download":
            return DOWNLOADED
        case "arguments":
            return _echo(call.part.arguments)
        case "format":
            return _printf([word for _, words in dealt for word in words])
        case "input":
            downloaded = any(
                posixpath.normpath(p) in call.shell.downloads for p in _all(call, files)
            )
            return DOWNLOADED if downloaded else UNKNOWN if files else call.stdin
        case "lines":
            # Some of the input's lines: found names stay found names, and other text is lost.
            return call.stdin if not files and FOUND in call.stdin else UNKNOWN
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


def _all(call: Call, files: list[str]) -> list[str]:
    return [path for file in files for path in call.paths(file)]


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
    workspace, _, _, disk = call.shell.surroundings
    if len(call.scope.directories) > 1 or not is_exact(folder := call.scope.directories[0]):
        return UNKNOWN
    while folder != "/":
        if disk.exists(f"{folder}/.git") or (folder == workspace and not disk.exists(workspace)):
            return folder
        folder = posixpath.dirname(folder)
    return UNKNOWN
