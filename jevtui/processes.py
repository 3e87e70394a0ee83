"""Tells the agent's processes from the person's."""

import os
from contextlib import suppress

import psutil

from jevtui.errors import JevtuiError

OPENCODE_NAMES = frozenset({"opencode", "opencode.exe", "opencode2", ".opencode"})
# Linux gives the time of booting, which start times count from, in whole seconds.
_START_TIME_ERROR_SECONDS = 1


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


def require_persons_opencode(pid: int) -> None:
    """Raise if the process, which may itself be OpenCode, was started by an OpenCode."""
    try:
        _, *parents = lineage = _lineage(pid)
        is_nested = any(map(_runs_for_a_session, lineage)) or any(map(_runs_opencode, parents))
    except psutil.Error as error:
        raise JevtuiError("Refused: cannot tell who started the calling process.") from error
    if is_nested:
        raise JevtuiError("Refused: this terminal was started by the agent.")


def require_terminal_of(server_pid: int, pid: int, prompted_at: int) -> None:
    """Raise unless the process is the person's terminal for a turn of that OpenCode server.

    A process can shed its parents and its environment. It cannot become the server or the server's
    parent, and it cannot have started earlier than it did.
    """
    try:
        server, terminal = psutil.Process(server_pid), psutil.Process(pid)
        if terminal in (server, server.parent()):
            return
        if not _is_shared(server) or terminal.exe() != server.exe():
            raise JevtuiError("This terminal is not the one that runs the session.")
        if (terminal.create_time() + _START_TIME_ERROR_SECONDS) * 1000 > prompted_at:
            raise JevtuiError("This terminal was opened after the turn began, so it cannot answer.")
    except psutil.Error as error:
        raise JevtuiError("jevtui cannot tell who started this terminal.") from error


def _is_shared(server: psutil.Process) -> bool:
    """OpenCode 2's `--standalone` server has `--stdio`, and OpenCode 1's is its terminal."""
    arguments = set(server.cmdline())
    return bool(arguments & {"serve", "web"}) and "--stdio" not in arguments


def _runs_opencode(process: psutil.Process) -> bool:
    """By its program: a script named `opencode` that starts the real one has that name too."""
    with suppress(psutil.AccessDenied):
        return "opencode" in os.path.basename(process.exe())
    return False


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
