"""Tells the agent's processes from the person's."""

from contextlib import suppress

import psutil

from jevtui.errors import JevtuiError

OPENCODE_NAMES = frozenset({"opencode", "opencode.exe", "opencode2", ".opencode"})


def require_person(pid: int) -> None:
    """Raise if the process was started, however indirectly, by OpenCode."""
    try:
        lineage = _lineage(pid)
    except psutil.Error as error:
        raise JevtuiError("Refused: cannot tell who started the calling process.") from error
    if any(map(_belongs_to_opencode, lineage)):
        raise JevtuiError(
            "Refused: this process was started by the agent. "
            "Only the person, in their own terminal, may answer or reconfigure jevtui."
        )


def is_the_agents(pid: int) -> bool:
    """Whether OpenCode started the process to run a command. Its own server is not such a one."""
    try:
        process, *parents = lineage = _lineage(pid)
        if any(map(_runs_for_a_session, lineage)):
            return True
        return "opencode" not in process.name() and any("opencode" in p.name() for p in parents)
    except psutil.Error:
        return True


def _lineage(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.parents()]


def _belongs_to_opencode(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name() in OPENCODE_NAMES or _runs_for_a_session(process)
    return False


def _runs_for_a_session(process: psutil.Process) -> bool:
    # Another user's process, such as init, keeps its environment to itself.
    with suppress(psutil.AccessDenied):
        return "OPENCODE_SESSION_ID" in process.environ()
    return False
