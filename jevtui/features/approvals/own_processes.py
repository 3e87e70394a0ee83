"""Tells whether a command stops only processes that its own session started."""

import re
from contextlib import suppress

import psutil

from jevtui.features.approvals.findings import Finding, Level
from jevtui.protocol.messages import Origin
from jevtui.shell.operations import Kind


def with_own_processes(
    findings: list[Finding], origin: Origin, engine_pid: int | None
) -> list[Finding]:
    """The findings, with those that stop the session's own processes taken as routine."""
    sessions = {origin.session, origin.root} - {""}
    # What the line itself is about to start cannot be found yet.
    starts_one = any(finding.operation.kind is Kind.BACKGROUND for finding in findings)
    is_own: dict[tuple[str, ...], bool] = {}
    weighed = []
    for finding in findings:
        target = finding.operation.words
        if sessions and finding.operation.kind is Kind.KILL and finding.level is Level.UNCERTAIN:
            if target not in is_own:
                found = _processes(target)
                is_own[target] = bool(found or (starts_one and len(target) > 1)) and all(
                    each.pid != engine_pid and _session_of(each) in sessions for each in found
                )
            if is_own[target]:
                finding = finding._replace(
                    level=Level.NEEDS_TRUST, why="stops a process of its own"
                )
        weighed.append(finding)
    return weighed


def _processes(target: tuple[str, ...]) -> list[psutil.Process]:
    match target:
        case ("port", port):
            return [each for each in psutil.process_iter() if _uses_port(each, int(port))]
        case ("name", pattern):
            return [each for each in psutil.process_iter() if _is_named(each, pattern)]
    with suppress(psutil.Error, OverflowError):
        return [psutil.Process(int(target[0]))]
    return []


def _uses_port(process: psutil.Process, port: int) -> bool:
    """As lsof sees it: a browser with a connection to the port counts too."""
    with suppress(psutil.Error):
        return any(port in (*each.laddr, *each.raddr) for each in process.net_connections())
    return False


def _is_named(process: psutil.Process, pattern: str) -> bool:
    with suppress(psutil.Error):
        return any(
            re.search(pattern, text) for text in (process.name(), " ".join(process.cmdline()))
        )
    return False


def _session_of(process: psutil.Process) -> str | None:
    """A server that sets its title may write over its environment, so its parents are asked too."""
    with suppress(psutil.Error):
        for each in (process, *process.parents()):
            if session := each.environ().get("OPENCODE_SESSION_ID"):
                return session
    return None
