"""Asks git what a deletion, overwrite or reset would lose for good."""

import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level, may_find_git_files
from jevtui.features.approvals.git_status import unsaved_files
from jevtui.features.approvals.places import Place, Zone, is_within
from jevtui.secrets.names import has_wildcard
from jevtui.shell.operations import Kind, Part
from jevtui.text import counted

NAMES_SHOWN = 3
# The commands that drop changes without naming paths, and the states of the files that they lose.
_WHOLESALE = {"reset": "M", "checkout": "M", "switch": "M", "clean": "?!"}
# These leave uncommitted work that git does not see until they have run.
_UNSAVES = frozenset({"git stash pop", "git stash apply", "git reset", "git apply", "patch"})


class Evidence(NamedTuple):
    findings: list[Finding]
    # In words, for the card and the judge; empty if the request puts nothing at risk.
    loses: str = ""


class _Risk(NamedTuple):
    path: str
    # What earlier parts move there, which git sees under its old names.
    moved_in: tuple[str, ...] = ()
    # Whether an earlier part outdates what git says now.
    is_stale: bool = False


async def with_evidence(findings: list[Finding], workspace: str, *, asks_git: bool) -> Evidence:
    """The findings, with those that may lose work weighed again by what git says."""
    if not (risks := _risks(findings, workspace)):
        return Evidence(findings)
    paths = {path for risk in risks.values() for path in (risk.path, *risk.moved_in)}
    folders = sorted(set(map(_fixed_folder, paths)))
    # Only git itself can lose something at a path where no file is: what was staged for it.
    with_index = any(findings[index].part.name[:1] == ("git",) for index in risks)
    states = await unsaved_files(workspace, folders, with_index=with_index) if asks_git else None
    weighed = list(findings)
    lost: dict[str, str] = {}
    for index, risk in risks.items():
        finding = findings[index]
        files = None if states is None else _lost_files(finding, risk, states, workspace)
        lost |= files or {}
        if finding.level in (Level.NEEDS_TRUST, Level.UNCERTAIN):
            weighed[index] = _reweigh(finding, risk, files)
    is_unsure = any(r.is_stale or _takes_history(findings[i], workspace) for i, r in risks.items())
    if states is None or (is_unsure and not lost):
        return Evidence(weighed, "Git cannot say.")
    if lost:
        return Evidence(weighed, _describe(lost, workspace))
    if any(_is_beyond_git(each) for i, each in enumerate(findings) if i not in risks):
        return Evidence(
            weighed, "Nothing at its paths in the project. Git cannot say for the rest."
        )
    return Evidence(weighed, "Nothing that git or a build cannot bring back.")


def _is_beyond_git(finding: Finding) -> bool:
    looks = finding.operation.kind in (Kind.LIST, Kind.READ, Kind.SEARCH)
    return finding.level >= Level.UNCERTAIN and not looks


def _takes_history(finding: Finding, workspace: str) -> bool:
    """Git cannot bring back its own files."""
    place = finding.place
    if not place or finding.operation.kind is Kind.DISCARD or finding.part.name[:1] == ("git",):
        return False
    is_named = any(fnmatchcase(".git", name) for name in place.name.split("/") if name[:1] == ".")
    return is_named or place.path == workspace or may_find_git_files(place, workspace)


def _risks(findings: list[Finding], workspace: str) -> dict[int, _Risk]:
    risks: dict[int, _Risk] = {}
    movers = {finding.part for finding in findings if finding.operation.kind is Kind.MOVE}
    changes_directory = any(finding.part.name == ("cd",) for finding in findings)
    moves = _Moves()
    unsaver: Part | None = None
    for index, finding in enumerate(findings):
        part, kind = finding.part, finding.operation.kind
        is_stale = unsaver not in (None, part)
        if kind is Kind.DANGER and part.name[:1] == ("git",) and part.name[-1] in _WHOLESALE:
            if part.argv[1] == part.name[-1] and not changes_directory:
                risks[index] = _Risk(workspace, is_stale=is_stale)
        elif finding.may_lose_work and finding.place:
            path = finding.place.path
            moved_in = moves.into(path, part)
            if kind is not Kind.WRITE or moved_in or _is_sweep(finding) or os.path.exists(path):
                risks[index] = _Risk(path, moved_in, is_stale)
        if part in movers:
            moves.note(finding)
        if not unsaver and " ".join(part.name) in _UNSAVES:
            unsaver = part
    return risks


def _is_sweep(finding: Finding) -> bool:
    """Whether it writes over many files, and not with a copy of each."""
    copies = any(operation.kind is Kind.READ for operation in finding.part.operations)
    is_found = bool(finding.place and finding.place.is_found)
    return is_found or ("*" in finding.operation.path and not copies)


class _Moves:
    """The moves so far. One may feed another, so each source may be at any destination."""

    # Past this many, any path is taken for a destination, which keeps the time linear.
    _MAX_COMPARED = 200

    def __init__(self) -> None:
        self._sources: list[str] = []
        self._destinations: dict[Part, list[str]] = {}

    def note(self, finding: Finding) -> None:
        if finding.place and finding.place.zone is Zone.WORKSPACE:
            if finding.operation.kind is Kind.MOVE:
                self._sources.append(finding.place.path)
            elif finding.operation.kind is Kind.WRITE:
                self._destinations.setdefault(finding.part, []).append(finding.place.path)

    def into(self, path: str, part: Part) -> tuple[str, ...]:
        others = [paths for mover, paths in self._destinations.items() if mover is not part]
        if not others:
            return ()
        if len(self._sources) > self._MAX_COMPARED:
            return (os.path.commonpath(self._sources),)
        root = _fixed_folder(path)
        is_hit = any(
            _takes_in(path, root, destination) or is_within(root, _fixed_folder(destination))
            for paths in others
            for destination in paths
        )
        return tuple(self._sources) if is_hit else ()


def _lost_files(
    finding: Finding, risk: _Risk, states: dict[str, str], workspace: str
) -> dict[str, str]:
    kinds = "M" if finding.operation.kind is Kind.DISCARD and not risk.moved_in else "M?!"
    if finding.operation.kind is Kind.DANGER:
        kinds = _WHOLESALE[finding.part.name[-1]]
        kinds = kinds if "x" in "".join(finding.part.arguments).lower() else kinds.strip("!")
    lost: dict[str, str] = {}
    for path in (risk.path, *risk.moved_in):
        root = _fixed_folder(path)
        # Git does not list what is in an ignored folder, but a search goes in.
        enters_ignored = "/**/" in path and not _place(path, workspace).is_build_output
        lost |= {
            file: state
            for file, state in states.items()
            if state in kinds
            and (
                _takes_in(path, root, file)
                or (is_within(root, file) and os.path.lexists(root))
                or (state == "!" and enters_ignored and _is_folder_in(root, file))
            )
            and not _is_rebuilt(_place(file, workspace), state)
        }
    return lost


def _takes_in(path: str, root: str, file: str) -> bool:
    """Whether a path, which may be a glob or what a search finds, is a file or a folder over it."""
    if path == root or not is_within(file, root):
        return is_within(file, root)
    # The last name is enough to go by. A search may ignore case, and has classes that we lack.
    pattern = os.path.basename(path).lower()
    names = [os.path.basename(root), *file[len(root) :].split("/")]
    is_odd = any(mark in pattern for mark in ("[", "\\"))
    return (is_odd and "/**/" in path) or any(fnmatchcase(name.lower(), pattern) for name in names)


def _is_folder_in(root: str, path: str) -> bool:
    return is_within(path, root) and os.path.isdir(path)


def _is_rebuilt(place: Place, state: str) -> bool:
    """A folder such as `build` may be source, unless git ignores it."""
    return place.is_build_output if state == "!" else state == "?" and place.is_cache


def _reweigh(finding: Finding, risk: _Risk, lost: dict[str, str] | None) -> Finding:
    place, kind = finding.place, finding.operation.kind
    assert place
    is_plain_write = kind is Kind.WRITE and not _is_sweep(finding) and not risk.moved_in
    if not lost:
        is_settled = lost is not None and not risk.is_stale
        is_rebuilt = place.is_build_output and kind is not Kind.DISCARD
        if not risk.moved_in and (is_settled or is_rebuilt or (is_plain_write and lost is None)):
            return finding
        sweeps = lost is None and kind is not Kind.EDIT and place.path.endswith("/**/*")
        level = Level.DESTRUCTIVE if sweeps else Level.UNCERTAIN
        return finding._replace(level=level, why=f"{finding.why}, which git may not bring back")
    states = set(lost.values())
    # An ignored file may be a database, unless a build or test is what writes it.
    is_made = states == {"!"} and any(each.kind is Kind.TASK for each in finding.part.operations)
    if is_plain_write and (is_made or place.name.endswith((".log", ".out", "output.txt"))):
        return finding
    is_tree = os.path.isdir(place.path) or place.path.endswith("/**/*")
    is_work = "M" in states or ("?" in states and is_tree and not place.is_build_output)
    is_gated = is_work and not is_plain_write and kind is not Kind.EDIT
    level = Level.DESTRUCTIVE if is_gated else Level.UNCERTAIN
    return finding._replace(level=level, why=f"{finding.why}, which git cannot bring back")


def _place(path: str, workspace: str) -> Place:
    return Place(path, Zone.WORKSPACE, path.removeprefix(f"{workspace}/"))


def _fixed_folder(path: str) -> str:
    while has_wildcard(path) and not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


def _describe(lost: dict[str, str], workspace: str) -> str:
    sentences = []
    for state, noun, suffix in (
        ("M", "file", " with uncommitted changes"),
        ("?", "untracked file", ""),
        ("!", "ignored path", ""),
    ):
        if names := [os.path.relpath(file, workspace) for file in lost if lost[file] == state]:
            listed = ", ".join(names[:NAMES_SHOWN] + ["…"] * (len(names) > NAMES_SHOWN))
            sentences.append(f"{counted(len(names), noun)}{suffix} ({listed})")
    return "; ".join(sentences)
