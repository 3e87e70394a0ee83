"""Whether a command could do its work in the sandbox. This reads the disk, as facts do."""

import asyncio
import os
import re
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.places import Places, Zone
from jevtui.projects import is_within
from jevtui.protocol.messages import ApprovalRequest
from jevtui.sandbox import toolchains
from jevtui.sandbox.sandbox import Sandbox
from jevtui.settings.models import Project
from jevtui.shell.operations import CHANGES, NEEDS_THE_MACHINE, Kind

# What the agent puts in a command to ask for a run outside. To the shell it is a comment.
WAY_OUT = "# jevtui: outside"
_WAY_OUT = re.compile(r"(?:^|\s)#\s*jevtui:?\s*outside\b", re.IGNORECASE)

# A command that is contained only to fail has put its prompt off, not saved it.
_SHIPS = frozenset({"deploy", "publish", "provision", "destroy", "teardown", "rollback", "upload"})
_CONNECTS = _SHIPS | {
    *("push", "pull", "fetch", "sync", "clone", "download", "login", "logout", "auth", "send"),
    *("install", "uninstall", "upgrade", "serve", "server", "daemon", "tunnel", "restart"),
}
_WORDS_READ = 3
_SERVES_OR_NEEDS_DOCKER = re.compile(r"(?:^|\s)PORT=|\s--port\b|\bdocker\b")


class Containment(NamedTuple):
    # The checkout that the command gets a private view of.
    root: str
    scratch_paths: tuple[str, ...]
    readable: tuple[str, ...]
    writable: tuple[str, ...]


def asks_to_leave(request: ApprovalRequest) -> bool:
    return request.action == "shell" and bool(_WAY_OUT.search(request.subject))


async def containment_of(
    request: ApprovalRequest,
    directory: str,
    findings: list[Finding],
    places: Places,
    project: Project,
    sandbox: Sandbox,
) -> Containment | None:
    """None if the command is known to need more than the sandbox has, or there is no sandbox."""
    options = project.contain
    unasked = Level.NEEDS_TRUST if project.trusted and not options.tasks else Level.FREE
    is_wanted = request.can_contain or asks_to_leave(request)
    if not (is_wanted and options.enabled) or places.holds_home:
        return None
    if not unasked < max((each.level for each in findings), default=unasked) <= Level.UNCERTAIN:
        return None
    if any(map(_needs_the_machine, findings)):
        return None
    if not (checkout := places.locate(directory).checkout):
        return None
    root, home = checkout.root, places.machine.home
    readable, writable = (
        tuple(os.path.normpath(os.path.join(root, _expanded(path, home))) for path in paths)
        for paths in (options.readable, options.writable)
    )
    scratch_paths = []
    for finding in findings:
        if not (path := finding.operation.path):
            continue
        place = finding.place or places.locate(path)
        if place.zone in (Zone.DEVICE, Zone.UNKNOWN) or is_within(place.path, root):
            continue
        if place.zone is Zone.SCRATCH:
            if not sandbox.scratch(request.tree).can_lend(place.path):
                return None
            scratch_paths.append(place.path)
        elif not any(is_within(place.path, os.path.realpath(each)) for each in writable) and (
            finding.operation.kind in CHANGES or not _is_shown(place.path, home, *readable)
        ):
            return None
    tested = root if os.path.isdir(root) else None
    if (works := sandbox.is_known_to_work(tested)) is None:
        works = not await asyncio.to_thread(sandbox.problem, tested)
    return Containment(root, tuple(scratch_paths), readable, writable) if works else None


def is_settled_inside(finding: Finding) -> bool:
    """Whether running it contained answers the doubt, as it does not for a known loss."""
    place, kind = finding.place, finding.operation.kind
    is_known_change = place and kind in CHANGES and place.zone is not Zone.UNKNOWN
    return finding.level <= (Level.NEEDS_TRUST if is_known_change else Level.UNCERTAIN)


def _needs_the_machine(finding: Finding) -> bool:
    """By the program table, or else by the name of an unknown program's subcommand or a script."""
    kind, part = finding.operation.kind, finding.part
    if kind not in (Kind.UNKNOWN, Kind.RUN) or finding.operation.beside:
        return kind in NEEDS_THE_MACHINE
    words = [word.lower() for word in part.argv if not word.startswith("-")][: 1 + _WORDS_READ]
    if kind is Kind.RUN:
        if _SERVES_OR_NEEDS_DOCKER.search(part.prefix + part.text):
            return True
        stem = os.path.splitext(os.path.basename(finding.operation.path))[0].lower()
        return not _SHIPS.isdisjoint([re.split("[-_.]", stem)[0], *words])
    has_address = any(re.match(r"\w+://", word) for word in part.arguments)
    return has_address or any(not _CONNECTS.isdisjoint(word.split(":")) for word in words[1:])


def _expanded(path: str, home: str) -> str:
    return home + path[1:] if path == "~" or path.startswith("~/") else path


def _is_shown(path: str, home: str, *readable: str) -> bool:
    if is_within(path, "/usr/local/etc"):
        return False
    folders = (
        *toolchains.PROGRAMS,
        *toolchains.installed(home, {}),
        *toolchains.package_stores(home),
    )
    return any(is_within(path, each) for each in (*folders, *map(os.path.realpath, readable)))
