"""Tells the agent's processes from the person's."""

from contextlib import suppress

import psutil

from jevtui.errors import JevtuiError

_OPENCODE_NAMES = frozenset({"opencode", "opencode.exe", "opencode2", ".opencode"})


def require_person(pid: int) -> None:
    """Raise if the process was started, however indirectly, by OpenCode."""
    try:
        process = psutil.Process(pid)
        lineage = [process, *process.parents()]
    except psutil.Error as error:
        raise JevtuiError("Refused: cannot tell who started the calling process.") from error
    if any(map(_belongs_to_opencode, lineage)):
        raise JevtuiError(
            "Refused: this process was started by the agent. "
            "Only the person, in their own terminal, may answer or reconfigure jevtui."
        )


def _belongs_to_opencode(process: psutil.Process) -> bool:
    # Another user's process, such as init, keeps its environment to itself.
    with suppress(psutil.Error):
        return process.name() in _OPENCODE_NAMES or "OPENCODE_SESSION_ID" in process.environ()
    return False
