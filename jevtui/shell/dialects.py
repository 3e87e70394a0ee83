"""Which shell reads a script. The walker reads bash, and doubts whatever another shell may not."""

import posixpath
import re
import sys
from enum import StrEnum


class Dialect(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    # dash, or bash under the name `sh`: a line must mean the same in both.
    POSIX = "sh"
    OTHER = "this shell"


_BY_NAME = {
    "bash": Dialect.BASH,
    "zsh": Dialect.ZSH,
    **dict.fromkeys(("sh", "dash", "ash"), Dialect.POSIX),
}
_PLAIN_COMMAND = r"[A-Za-z][\w./-]*(?: +[\w./:-][\w./:=-]*)*"
_PLAIN_LINE = re.compile(rf"{_PLAIN_COMMAND}(?: (?:&&|\|) {_PLAIN_COMMAND})*", re.ASCII)


def dialect_named(program: str) -> Dialect:
    name = re.sub(r"[-\d.]+$", "", posixpath.basename(program).lower())
    return _BY_NAME.get(name, Dialect.OTHER)


def dialect_under_opencode(shell: str) -> Dialect:
    """OpenCode passes over fish and Nushell, and then takes the system's usual shell."""
    if posixpath.basename(shell).lower() in ("", "fish", "nu"):
        return Dialect.ZSH if sys.platform == "darwin" else Dialect.BASH
    return dialect_named(shell)


def means_the_same_everywhere(script: str) -> bool:
    return bool(_PLAIN_LINE.fullmatch(script.strip()))
