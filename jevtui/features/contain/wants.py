"""Tells the agent what a contained command lacked, and how to ask for a run outside."""

import os
import re

from jevtui.features.approvals.containment import WAY_OUT
from jevtui.projects import is_within
from jevtui.sandbox.hiding import HIDDEN_NOTICE

_TAIL = 20_000
_PATHS_TRIED = 20
_NETWORK = re.compile(
    r"network is unreachable|connection refused|name resolution|could(?: not|n't) resolve"
    r"|name or service not known|failed to connect|unable to connect|no such host|dial tcp"
    r"|\bE(?:NETUNREACH|CONNREFUSED|AI_AGAIN|NOTFOUND)\b|UnknownHost|ConnectionRefused|dns error",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
_HIDDEN_OBJECT = re.compile(r"(?:hash|sha1) mismatch|fatal: (?:bad object|unable to read)")
_RENAME = re.compile(r"cross-device link|\bEXDEV\b", re.IGNORECASE)
_MISSING = re.compile(r"(?im)^.*(?:no such file|not found|ENOENT|cannot (?:find|open)).*$")
_PATH = re.compile(r"(?<![\w.])/[^\s'\"`:,()]+")
_HOW_TO_LEAVE = (
    f"send the command again with `{WAY_OUT}` as its first line. That asks the user for a run "
    "outside the sandbox."
)


def lacked(output: str, project: str) -> str:
    """A clause, or nothing if the output shows no sign of the sandbox."""
    output = output[-_TAIL:]
    if _NETWORK.search(output):
        return "there is no network, and no server outside can be reached, not even on localhost"
    if _READ_ONLY.search(output):
        return "only the project and /tmp can be written, and not `.git` or a secret file"
    if HIDDEN_NOTICE in output or _HIDDEN_OBJECT.search(output):
        return "secret files are hidden, in git's history too"
    if _RENAME.search(output):
        return "a folder cannot be renamed, only copied"
    named = [path for line in _MISSING.findall(output) for path in _PATH.findall(line[:1000])]
    for path in named[-_PATHS_TRIED:]:
        is_shown = any(is_within(path, each) for each in (project, "/usr", "/bin", "/lib", "/etc"))
        if not is_shown and os.path.exists(path) and not os.access(path, os.X_OK):
            return f"{path} is not visible, nor is most else outside the project"
    return ""


def note_on(command: str, exit_code: int | None, output: str, project: str) -> str:
    """Empty for a command that passed, unless a pipe may have swallowed a failure's exit code."""
    if not exit_code and not re.search(r"\|\s*(?:head|tail|grep|tee)\b", command):
        return ""
    if want := lacked(output, project):
        return f"This command ran in a sandbox, where {want}. If it needs more, {_HOW_TO_LEAVE}"
    if not exit_code:
        return ""
    return (
        "This command ran in a sandbox, with no network, no secrets and no files outside the "
        f"project. Only if it failed for want of those, {_HOW_TO_LEAVE}"
    )
