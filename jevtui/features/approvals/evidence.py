"""What a request would take that git does not have.

Whatever is overwritten is saved first, so an overwrite needs no evidence to be allowed. Evidence
tells deleting the person's work from deleting what is committed, rebuilt or the agent's own.
"""

import os
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.git_status import Unsaved, unsaved_files
from jevtui.features.approvals.patterns import fixed_folder, may_match
from jevtui.features.approvals.places import Places, Zone
from jevtui.git_folders import work_tree_of
from jevtui.saving.threads import in_thread
from jevtui.shell.operations import Kind, Part
from jevtui.text import counted

NAMES_SHOWN = 3
_ALL = frozenset(Unsaved)
_CHANGES = frozenset({Unsaved.CHANGED, Unsaved.UNKNOWN})
_UNTRACKED = frozenset({Unsaved.UNTRACKED, Unsaved.UNKNOWN})
# The git commands that drop work without naming paths, and the kinds of work that they drop.
_WHOLESALE = {"reset": _CHANGES, "checkout": _CHANGES, "switch": _CHANGES, "clean": _UNTRACKED}
_NOUNS = {
    Unsaved.CHANGED: ("file", " with uncommitted changes"),
    Unsaved.UNTRACKED: ("untracked file", ""),
    Unsaved.IGNORED: ("ignored path", ""),
    Unsaved.HISTORY: ("repository", " with its history"),
    Unsaved.LOOSE: ("path", " in no repository"),
    Unsaved.UNKNOWN: ("path", " that git cannot say anything about"),
}

IsMade = Callable[[str], bool]


class Evidence(NamedTuple):
    findings: list[Finding]
    # In words, for the card and the judge; empty if the request puts nothing at risk.
    loses: str = ""


class _Risk(NamedTuple):
    path: str
    takes: frozenset[Unsaved]
    # Whether the answer may change the finding's level, and does not only describe it.
    decides: bool
    # What earlier parts move there, which git sees under its old names.
    moved_in: tuple[str, ...] = ()


async def with_evidence(
    findings: list[Finding],
    places: Places,
    *,
    allowed: Level,
    is_made: IsMade,
    asks_git: bool,
) -> Evidence:
    """The findings, with those that remove work weighed again. Up to `allowed`, nobody is asked."""
    risks = _risks(findings)
    is_shown = any(finding.level > allowed for finding in findings)
    if not risks or not (is_shown or any(risk.decides for risk in risks.values())):
        return Evidence(findings)
    if asks_git and os.path.isdir(places.workspace):
        return await in_thread(_weigh, findings, risks, places, is_made)
    return Evidence(
        [_from_text_alone(finding, risks.get(index)) for index, finding in enumerate(findings)]
    )


def persons_work(paths: list[str], places: Places, is_made: IsMade) -> set[str]:
    """What is at or under these paths that git, a build or the session cannot bring back."""
    work = _Work(paths, places, is_made)
    return {file for path in paths for file in work.at(path)}


def _risks(findings: list[Finding]) -> dict[int, _Risk]:
    risks: dict[int, _Risk] = {}
    movers = {finding.part for finding in findings if finding.operation.kind is Kind.MOVE}
    sources: list[str] = []
    # Each destination so far, and each folder above one, with a part that moves something there.
    destinations: dict[str, Part] = {}
    above: dict[str, Part] = {}
    for index, finding in enumerate(findings):
        part, kind, place = finding.part, finding.operation.kind, finding.place
        if kind is Kind.DANGER and (risk := _wholesale(part)):
            risks[index] = risk
        if not place or place.zone is not Zone.WORKSPACE:
            continue
        if finding.may_lose_work:
            removes = kind in (Kind.DELETE, Kind.DISCARD) or _is_sweep(finding)
            root = fixed_folder(place.path)
            movers_here = [above.get(root), *map(destinations.get, _folders_above(root))]
            is_fed = removes and any(mover not in (None, part) for mover in movers_here)
            if removes or os.path.lexists(place.path):
                risks[index] = _Risk(
                    place.path,
                    _CHANGES if kind is Kind.DISCARD else _ALL,
                    removes and finding.level in (Level.NEEDS_TRUST, Level.UNCERTAIN),
                    tuple(sources) if is_fed else (),
                )
        if part in movers and kind is Kind.MOVE:
            sources.append(place.path)
        elif part in movers and kind is Kind.WRITE:
            destinations[root := fixed_folder(place.path)] = part
            above |= dict.fromkeys((root, *_folders_above(root)), part)
    return risks


def _wholesale(part: Part) -> _Risk | None:
    if part.name[:1] != ("git",) or part.name[-1] not in _WHOLESALE or len(part.directories) != 1:
        return None
    folder, takes = (
        os.path.realpath(part.directories[0].replace("\0", "?")),
        _WHOLESALE[part.name[-1]],
    )
    if part.name[-1] != "clean":
        return _Risk(work_tree_of(folder) or folder, takes, False)
    options = "".join(word for word in part.arguments if word[:1] == "-" and word[:2] != "--")
    return _Risk(folder, takes | {Unsaved.IGNORED} if "x" in options.lower() else takes, False)


def _is_sweep(finding: Finding) -> bool:
    """Whether it writes over many files, and not with a copy of each."""
    copies = any(operation.kind is Kind.READ for operation in finding.part.operations)
    is_found = bool(finding.place and finding.place.is_found)
    return is_found or ("*" in finding.operation.path and not copies)


def _folders_above(path: str) -> list[str]:
    folders = []
    while path != (path := os.path.dirname(path)):
        folders.append(path)
    return folders


def _from_text_alone(finding: Finding, risk: _Risk | None) -> Finding:
    """With no disk to look at, anything but build output may be the person's work."""
    place, kind = finding.place, finding.operation.kind
    if not (risk and risk.decides and place):
        return finding
    if place.is_build_output and kind is not Kind.DISCARD and not risk.moved_in:
        return finding
    takes_all = kind is not Kind.EDIT and place.path.endswith("/**/*")
    level = Level.DESTRUCTIVE if takes_all else Level.UNCERTAIN
    return finding._replace(level=level, why=f"{finding.why}, which git may not bring back")


def _weigh(
    findings: list[Finding], risks: dict[int, _Risk], places: Places, is_made: IsMade
) -> Evidence:
    paths = {path for risk in risks.values() for path in (risk.path, *risk.moved_in)}
    work = _Work(sorted(set(map(fixed_folder, paths))), places, is_made)
    weighed = list(findings)
    lost: dict[str, Unsaved] = {}
    for index, risk in risks.items():
        files = {file: state for file, state in work.at(risk.path).items() if state in risk.takes}
        for path in risk.moved_in:
            files |= work.at(path)
        lost |= files
        if risk.decides and files:
            weighed[index] = _reweigh(findings[index], set(files.values()))
        elif not os.path.lexists(root := fixed_folder(risk.path)) and not work_tree_of(root):
            weighed[index] = _from_text_alone(findings[index], risk)
    if not lost and all(finding.level <= Level.NEEDS_TRUST for finding in weighed):
        return Evidence(weighed, "Nothing that git or a build cannot bring back.")
    return Evidence(weighed, _describe(lost, places.workspace))


class _Work:
    """The person's work that git does not have."""

    def __init__(self, folders: list[str], places: Places, is_made: IsMade) -> None:
        self._places, self._is_made = places, is_made
        self._states = unsaved_files(folders)
        self._sorted = sorted(self._states)
        self._known: dict[str, dict[str, Unsaved]] = {}

    def at(self, path: str) -> dict[str, Unsaved]:
        if path not in self._known:
            self._known[path] = {
                file: state
                for file, state in self._listed(path).items()
                if not self._is_rebuilt(file, state) and not self._is_made(file)
            }
        return self._known[path]

    def _listed(self, path: str) -> dict[str, Unsaved]:
        root = fixed_folder(path)
        start, end = (bisect_left(self._sorted, root + mark) for mark in "/0")
        listed = {file: self._states[file] for file in self._sorted[start:end]}
        # Git lists an ignored folder, and not what is in it.
        for folder in (*_folders_above(root), root):
            if folder in self._states and (folder == root or os.path.lexists(root)):
                listed[root] = self._states[folder]
        if root == path:
            # Git cannot bring back its own files.
            return listed | ({own: Unsaved.HISTORY} if os.path.isdir(own := f"{root}/.git") else {})
        return {
            match: state
            for file, state in listed.items()
            for match in _matches(path, root, file, self._places)
        }

    def _is_rebuilt(self, file: str, state: Unsaved) -> bool:
        """A folder such as `build` may be source, unless git ignores it or there is no git."""
        if state is Unsaved.CHANGED:
            return False
        place = self._places.locate(file, follow_last=False)
        return (
            place.is_build_output if state in (Unsaved.IGNORED, Unsaved.LOOSE) else place.is_cache
        )


def _matches(path: str, root: str, file: str, places: Places) -> list[str]:
    """What a glob or a search takes of something that git lists."""
    names = file[len(root) + 1 :].split("/") if file != root else []
    if any(may_match(path, name) for name in names):
        return [file]
    if not os.path.isdir(file) or (file != root and places.locate(file).is_build_output):
        return []
    found = []
    for folder, folders, files in os.walk(file):
        found += [f"{folder}/{name}" for name in folders + files if may_match(path, name)]
        depth_left = path.count("/") - folder.count("/") - 1
        folders[:] = [
            n for n in folders if not may_match(path, n) and ("/**/" in path or depth_left)
        ]
    return found


def _reweigh(finding: Finding, states: set[Unsaved]) -> Finding:
    place = finding.place
    assert place
    is_tree = os.path.isdir(place.path) or place.path.endswith("/**/*")
    is_work = bool(states & {Unsaved.CHANGED, Unsaved.HISTORY}) or (
        not place.is_build_output
        and (Unsaved.UNKNOWN in states or (Unsaved.UNTRACKED in states and is_tree))
    )
    is_gated = is_work and finding.operation.kind is not Kind.EDIT
    why = "which git cannot bring back"
    if states == {Unsaved.UNKNOWN}:
        why = "and git cannot say whether that is committed"
    level = Level.DESTRUCTIVE if is_gated else Level.UNCERTAIN
    return finding._replace(level=level, why=f"{finding.why}, {why}")


def _describe(lost: dict[str, Unsaved], workspace: str) -> str:
    sentences = []
    for state, (noun, suffix) in _NOUNS.items():
        if files := sorted(file for file in lost if lost[file] is state):
            names = [os.path.relpath(file, workspace) for file in files[:NAMES_SHOWN]]
            if len(files) > NAMES_SHOWN:
                names.append("…")
            sentences.append(f"{counted(len(files), noun)}{suffix} ({', '.join(names)})")
    return "; ".join(sentences)
