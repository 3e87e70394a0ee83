"""Tells the agent's processes from the person's."""

from contextlib import suppress

import psutil

from jevtui.errors import JevtuiError

_OPENCODE_NAMES = frozenset({"opencode", "opencode.exe", "opencode2", ".opencode"})


def require_person(pid: int) -> None:
    """Raise if the process was started, however indirectly, by OpenCode."""
    try:
        lineage = _lineage(pid)
    except psutil.Error as error:
        raise JevtuiError("Refused: cannot tell who started the calling process.") from error
    if any(_is_opencode(process) or _runs_for_a_session(process) for process in lineage):
        raise JevtuiError(
            "Refused: this process was started by the agent. "
            "Only the person, in their own terminal, may answer or reconfigure jevtui."
        )


def is_the_agents(pid: int) -> bool:
    """Whether OpenCode started the process to run a command. Its own server is not such a one."""
    try:
        process, *parents = lineage = _lineage(pid)
    except psutil.Error:
        return True
    is_child = not _is_opencode(process) and any(map(_is_opencode, parents))
    return is_child or any(map(_runs_for_a_session, lineage))


def _lineage(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.parents()]


def _is_opencode(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name() in _OPENCODE_NAMES
    return False


def _runs_for_a_session(process: psutil.Process) -> bool:
    # Another user's process, such as init, keeps its environment to itself.
    with suppress(psutil.Error):
        return "OPENCODE_SESSION_ID" in process.environ()
    return False
