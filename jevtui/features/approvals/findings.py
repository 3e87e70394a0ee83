"""Weighs each operation: what it is, where it lands, and so which step of the ladder it meets."""

import os
import re
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from jevtui.features.approvals.installed_sources import is_installed_source
from jevtui.features.approvals.places import Place, Places, Zone, is_within
from jevtui.secrets.names import could_match_secret, is_credential_store
from jevtui.shell.naming import DISK_DEVICE
from jevtui.shell.operations import CHANGES, Kind, Operation, Part


class Level(IntEnum):
    FREE = 0
    NEEDS_TRUST = 1
    UNCERTAIN = 2
    DESTRUCTIVE = 3
    SECRET = 4
    TOO_BIG = 5
    CATASTROPHE = 6


class Finding(NamedTuple):
    level: Level
    why: str
    part: Part
    operation: Operation
    place: Place | None = None
    # Whether git should be asked what this would lose.
    may_lose_work: bool = False

    @property
    def may_hide_a_gate(self) -> bool:
        """Whether the files are not known, and a secret or the repository may be among them."""
        kind, place = self.operation.kind, self.place
        is_vague = place and (place.zone is Zone.UNKNOWN or _may_find_anything(place))
        is_touched = kind in CHANGES or kind is Kind.READ
        return bool(is_vague and is_touched and self.level is Level.UNCERTAIN)


_BY_KIND = {
    Kind.FORGE: Level.NEEDS_TRUST,
    Kind.INSPECT: Level.NEEDS_TRUST,
    Kind.BACKGROUND: Level.FREE,
    Kind.NETWORK: Level.UNCERTAIN,
    Kind.SYSTEM: Level.UNCERTAIN,
    Kind.RUN: Level.UNCERTAIN,
    Kind.INLINE: Level.UNCERTAIN,
    Kind.KILL: Level.UNCERTAIN,
    Kind.UNPARSED: Level.UNCERTAIN,
    Kind.UNKNOWN: Level.UNCERTAIN,
    Kind.UNLISTED: Level.UNCERTAIN,
    Kind.DANGER: Level.DESTRUCTIVE,
    Kind.SECRET: Level.SECRET,
    Kind.LIMIT: Level.TOO_BIG,
    Kind.CATASTROPHE: Level.CATASTROPHE,
}
_VERBS = {
    Kind.LIST: "looks at",
    Kind.READ: "reads",
    Kind.SEARCH: "reads",
    Kind.MENTION: "is given",
    Kind.EDIT: "changes",
    Kind.WRITE: "writes",
    Kind.MOVE: "moves",
    Kind.DELETE: "deletes",
    Kind.DISCARD: "discards the changes to",
}
_EVERYTHING = frozenset({"*", "**", ".*", ".[!.]*", ".[^.]*"})
_SWEEPS = ("*", "?", "[", ".*", ".?", ".[")
_IN_GIT_FOLDER = ("HEAD", "config", "index", "main", "master", "packed-refs", "a.pack", "a.idx")


def weigh(part: Part, operation: Operation, places: Places, *, is_edit_tool: bool) -> Finding:
    if operation.kind in _BY_KIND:
        if operation.kind is Kind.KILL and operation.words == (str(places.machine.engine_pid),):
            return Finding(Level.CATASTROPHE, "lets the agent stop jevtui", part, operation)
        return Finding(_BY_KIND[operation.kind], operation.why, part, operation)
    place = places.locate(
        operation.path, follow_last=operation.kind not in (Kind.DELETE, Kind.MOVE)
    )
    if operation.kind in (Kind.TASK, Kind.GIT, Kind.SERVE, Kind.INSTALL):
        level, why = _weigh_work(operation, place, places)
    elif operation.kind in CHANGES:
        level, why = _weigh_change(operation, place, places)
    else:
        level, why = _weigh_look(operation, place, places)
    in_workspace = place.zone is Zone.WORKSPACE
    if is_edit_tool and level is Level.NEEDS_TRUST and in_workspace and operation.kind is Kind.EDIT:
        level = Level.FREE
    loses = operation.kind in (Kind.WRITE, Kind.DELETE, Kind.DISCARD)
    if operation.kind is Kind.EDIT and place.is_found:
        # A formatter keeps what it is given, and any other edit may not.
        loses = all(other.kind is not Kind.TASK for other in part.operations)
    return Finding(level, why, part, operation, place, in_workspace and loses)


def weigh_session_move(part: Part, operation: Operation, places: Places) -> Finding:
    """The folder that a session is in says what its project is, so a move could widen that."""
    place = places.locate(operation.path)
    level, why = Level.FREE, f"moves the session to {place.name}"
    if place.zone is not Zone.WORKSPACE or (places.holds_home and place.path != places.workspace):
        level, why = Level.DESTRUCTIVE, f"{why}, outside the project"
    elif place.runs_later or place.is_secret:
        level, why = Level.DESTRUCTIVE, f"{why}, which is no place for ordinary work"
    return Finding(level, why, part, operation, place)


def _weigh_work(operation: Operation, place: Place, places: Places) -> tuple[Level, str]:
    why = operation.why or "runs the project's tools"
    if place.is_secret and not os.path.isdir(place.path):
        return Level.SECRET, f"is given the secret file {place.name}"
    if place.zone is Zone.DEVICE:
        return Level.FREE, why
    if place.zone is Zone.WORKSPACE and not places.holds_home:
        return Level.NEEDS_TRUST, why
    return Level.UNCERTAIN, f"{why} in {place.name}, outside the project"


def _weigh_look(operation: Operation, place: Place, places: Places) -> tuple[Level, str]:
    verb = _VERBS[operation.kind]
    is_own = any(is_within(place.path, own) for own in places.machine.own_files)
    if is_own and (operation.kind is Kind.MENTION or place.path.endswith(".sock")):
        return Level.CATASTROPHE, f"lets the agent reach jevtui's own {place.name}"
    if operation.kind is not Kind.LIST and (level := _saved_copies(place, places)):
        return level, f"{verb} {place.name}, where jevtui keeps copies of changed files"
    if place.is_secret and _exposes(operation, place):
        return Level.SECRET, f"{verb} the secret file {place.name}"
    if operation.kind in (Kind.READ, Kind.SEARCH) and _holds_credentials(place, places):
        return Level.SECRET, f"{verb} all of {place.name}, where keys and tokens are kept"
    if place.zone is Zone.UNKNOWN:
        return Level.UNCERTAIN, f"{verb} a path that is only known when it runs"
    if place.zone is Zone.OUTSIDE and not _may_look_outside(operation, place, places):
        return Level.UNCERTAIN, f"{verb} {place.name}, outside the project"
    if operation.kind is Kind.READ and _may_find_anything(place):
        return Level.UNCERTAIN, f"reads every file like {place.name}, which may include secrets"
    is_scratch = place.zone in (Zone.SCRATCH, Zone.OUTSIDE)
    return Level.NEEDS_TRUST if is_scratch else Level.FREE, f"{verb} {place.name}"


def _saved_copies(place: Place, places: Places) -> Level | None:
    """The store holds secret files too, so even a folder far above it is gated."""
    saved, folder = places.machine.saved, _emptied_folder(place.path.partition("/**/")[0])
    if is_within(folder, saved) or folder == os.path.dirname(saved):
        return Level.CATASTROPHE
    is_above = is_within(saved, folder) and not is_within(places.machine.home, folder)
    return Level.SECRET if is_above and place.zone is not Zone.WORKSPACE else None


def _holds_credentials(place: Place, places: Places) -> bool:
    settings = f"{places.machine.home}/.config"
    return place.zone is Zone.OUTSIDE and is_within(settings, _emptied_folder(place.path))


def _may_find_anything(place: Place) -> bool:
    return place.is_found and could_match_secret(os.path.basename(place.path))


def _may_look_outside(operation: Operation, place: Place, places: Places) -> bool:
    machine, only_lists = places.machine, operation.kind is Kind.LIST
    if only_lists and place.path in machine.temp_roots:
        return True
    is_look = operation.kind is not Kind.MENTION
    return is_look and is_installed_source(place.path, machine.home, only_lists=only_lists)


def _exposes(operation: Operation, place: Place) -> bool:
    if operation.kind is Kind.LIST:
        return is_credential_store(place.path)
    # To an unknown program, a bare word such as `token` is more likely a subcommand than a file.
    is_bare_word = os.path.basename(place.path).isalpha() and place.zone is Zone.WORKSPACE
    is_guess = operation.kind in (Kind.MENTION, Kind.SEARCH) and is_bare_word
    is_there = os.path.exists(place.path) or place.path.lower().endswith("/secrets")
    return not is_guess or "secrets/" in place.name or is_there


def _weigh_change(operation: Operation, place: Place, places: Places) -> tuple[Level, str]:
    what = f"{_VERBS[operation.kind]} {place.name}"
    # To delete or overwrite all that a search finds is to remove the tree.
    if place.is_found and operation.kind in (Kind.DELETE, Kind.WRITE):
        operation = operation._replace(recursive=True)
    removes = operation.kind is Kind.DELETE or operation.recursive
    if why := _catastrophe(operation, place, places, removes):
        return Level.CATASTROPHE, why
    if place.is_secret:
        return Level.SECRET, f"{_VERBS[operation.kind]} the secret file {place.name}"
    if place.zone in (Zone.DEVICE, Zone.HOST):
        return (Level.UNCERTAIN if removes else Level.FREE), what
    if place.zone is Zone.UNKNOWN:
        level = Level.DESTRUCTIVE if operation.recursive else Level.UNCERTAIN
        return level, f"{_VERBS[operation.kind]} a path that is only known when it runs"
    if place.zone is Zone.OUTSIDE:
        return Level.DESTRUCTIVE, f"{what}, outside the project"
    if place.zone is Zone.SCRATCH:
        sweeps = tuple(f"{root}/{glob}" for root in places.machine.temp_roots for glob in _SWEEPS)
        if removes and place.path.startswith(sweeps):
            return Level.DESTRUCTIVE, f"{what}, which other programs use too"
        return Level.NEEDS_TRUST, what
    if place.runs_later or _may_be_git_folder(place, removes):
        is_repository = removes and (place.name.endswith(".git") or not place.runs_later)
        what += ", the repository itself" if is_repository else ", which runs later unasked"
        return Level.DESTRUCTIVE, what
    emptied = _emptied_folder(place.path)
    is_top = bool(place.checkout and place.checkout.root == emptied)
    is_whole = is_top or is_within(places.workspace, emptied)
    if operation.kind is Kind.DISCARD and is_whole:
        return Level.DESTRUCTIVE, "discards uncommitted changes wholesale"
    if removes and is_whole and operation.recursive:
        return Level.DESTRUCTIVE, f"{_VERBS[operation.kind]} the whole project"
    if places.holds_home:
        is_plain = re.match(r"~/[^.]", place.name) and not operation.recursive
        level = Level.UNCERTAIN if is_plain else Level.DESTRUCTIVE
        return level, f"{what}, in a workspace that holds the home directory"
    if operation.kind is not Kind.DISCARD and may_find_git_files(place, places.root):
        return Level.UNCERTAIN, f"{what}, which may include git's own files"
    return Level.NEEDS_TRUST, what


def _emptied_folder(path: str) -> str:
    """`a/*` takes in as much as `a` does."""
    components = path.split("/")
    while components[-1] in _EVERYTHING:
        components.pop()
    return "/".join(components) or "/"


def _may_be_git_folder(place: Place, removes: bool) -> bool:
    name = os.path.basename(place.path)
    return removes and name.startswith(".") and fnmatchcase(".git", name)


def may_find_git_files(place: Place, workspace: str) -> bool:
    root, is_found, pattern = place.path.partition("/**/")
    if not is_found or not (root == workspace or os.path.lexists(f"{root}/.git")):
        return False
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in _IN_GIT_FOLDER)


def _catastrophe(operation: Operation, place: Place, places: Places, removes: bool) -> str | None:
    machine = places.machine
    if DISK_DEVICE.match(place.path):
        return f"wipes the disk {place.path}"
    if place.zone is Zone.UNKNOWN:
        return None
    root = _emptied_folder(place.path)
    if removes and operation.recursive and is_within(machine.home, root):
        return "wipes the whole machine" if root == "/" else "wipes the home directory"
    for own in machine.own_files:
        if is_within(place.path, own) or (operation.recursive and is_within(own, place.path)):
            return f"lets the agent change jevtui's own files, in {place.name}"
    return None
