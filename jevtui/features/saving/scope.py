"""Turns what a plan says to save into the paths and repositories that are there now."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from glob import escape, iglob
from typing import TypeVar

from jevtui.features.activity import storable
from jevtui.features.approvals.findings import Finding, may_find_git_files
from jevtui.features.approvals.patterns import fixed_folder, may_match
from jevtui.features.approvals.places import Place, Places, Zone, is_within
from jevtui.features.saving.targets import (
    changes_files,
    changes_unknown_files,
    git_command,
    may_move_refs,
    stages,
    unpacks,
)
from jevtui.git_folders import work_tree_of
from jevtui.protocol.messages import ApprovalRequest
from jevtui.saving.git import Git
from jevtui.saving.model import Call, Rebuilt, Repository, Scope, naming_the_cause
from jevtui.saving.repository import FETCHED, has_versions_only_staged
from jevtui.shell.operations import CHANGES, Kind, Part
from jevtui.shell.words import TOKEN, is_exact

# A program that jevtui cannot read may change a file that it is given. It is saved up to this size.
_MENTIONED_BYTES = 10 * 2**20
_FOLDER_ALONE = frozenset({"mkdir", "rmdir", "touch", "chmod", "chown", "chgrp"})
_COMPRESSED = {"gzip": ".gz", "gunzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_SOURCE_OPTION = re.compile(r"^(?:--source=|--onto=|-s)(?=.)")
_BACKUP_SUFFIX = re.compile(r"(?:-[a-zA-Z]*i|--in-place=)([.~_][\w.~-]*)")

_T = TypeVar("_T")


def store_call(request: ApprovalRequest, project: str, fallback_id: str = "") -> Call:
    subject = request.subject
    if request.action != "shell":
        names = (name.removeprefix(f"{project}/") for name in request.resources)
        subject = f"{request.action} {', '.join(names)}"
    call_id = request.call or fallback_id
    return Call(request.session, call_id, project, storable(subject), request.root)


def rebuilt_in(places: Places) -> Callable[[str], Rebuilt]:
    def rebuilt(path: str) -> Rebuilt:
        root = places.root if is_within(path, places.root) else os.path.dirname(path)
        start = places.workspace if is_within(path, places.workspace) else root
        named = [Place(path, Zone.WORKSPACE, path[len(each) + 1 :]) for each in (start, root)]
        if named[0].is_cache:
            return Rebuilt.YES
        return Rebuilt.IF_IGNORED if any(p.is_build_output for p in named) else Rebuilt.NO

    return rebuilt


def scopes_of(saves: Sequence[Finding], parts: list[Part], places: Places) -> tuple[Scope, Scope]:
    """All that may change, and the part of it without which the call must not run."""
    builder = _Builder(places, {part.name for part in parts})
    with naming_the_cause():
        for finding in saves:
            builder.add(finding)
    return builder.scope(only_required=False), builder.scope(only_required=True)


class _Builder:
    def __init__(self, places: Places, programs: set[tuple[str, ...]]) -> None:
        self._places, self._rebuilt, self._programs = places, rebuilt_in(places), programs
        # Each with whether it is required.
        self._paths: dict[str, bool] = {}
        self._shallow: dict[str, bool] = {}
        self._repositories: dict[str, tuple[Repository, bool]] = {}
        self._moved: list[str] = []
        self._has_versions_only_staged = cache(lambda root: has_versions_only_staged(Git(root)))

    def scope(self, *, only_required: bool) -> Scope:
        def chosen(pairs: Iterable[tuple[_T, bool]]) -> tuple[_T, ...]:
            return tuple(each for each, is_required in pairs if is_required or not only_required)

        return Scope(
            chosen(self._paths.items()),
            chosen(self._shallow.items()),
            chosen(self._repositories.values()),
            self._rebuilt_unless_moved if self._moved and not only_required else self._rebuilt,
        )

    def _rebuilt_unless_moved(self, path: str) -> Rebuilt:
        """An undo removes output from its new name, so it must put it back under the old one."""
        rebuilt = self._rebuilt(path)
        is_kept = rebuilt is Rebuilt.IF_IGNORED and any(is_within(path, m) for m in self._moved)
        return Rebuilt.NO if is_kept else rebuilt

    def add(self, finding: Finding) -> None:
        kind, place, part = finding.operation.kind, finding.place, finding.part
        if changes_unknown_files(finding):
            folders = list(filter(is_exact, part.directories)) or [self._places.workspace]
            for folder in map(os.path.realpath, folders):
                self._add_work_in(work_tree_of(folder) or folder, needs_git=True)
        elif kind is Kind.MENTION and place:
            if _is_modest_file(place.path):
                self._paths.setdefault(place.path, False)
        elif kind is Kind.DISCARD and place:
            folder = fixed_folder(place.path)
            if root := work_tree_of(folder):
                self._add_repository(Repository(root, (folder,)), is_required=True)
        elif kind in CHANGES and place:
            if kind is Kind.MOVE:
                self._moved.append(fixed_folder(place.path))
            for path in self._expanded(finding, place):
                self._add_path(path, finding, is_required=place.zone is not Zone.SCRATCH)
        else:
            for folder in map(os.path.realpath, filter(is_exact, part.directories)):
                if unpacks(part):
                    self._add_work_in(folder, needs_git=False)
                elif root := work_tree_of(folder):
                    self._add_command(part, root)

    def _add_work_in(self, folder: str, *, needs_git: bool) -> None:
        """For a command that may change any of it. The call runs even if this cannot be saved."""
        if root := work_tree_of(folder):
            self._add_repository(
                Repository(root, (folder,), (FETCHED,), takes_untracked=True), False
            )
        elif not (needs_git or self._places.holds_home) and is_within(folder, self._places.root):
            self._paths.setdefault(folder, False)

    def _expanded(self, finding: Finding, place: Place) -> Iterator[str]:
        root = fixed_folder(place.path)
        if root == place.path:
            yield from (root, *_beside(root, finding.part))
            # `mv`, `ln` and `sed -i` replace a link, where a redirect writes through it.
            for spelled in (finding.operation.path, os.path.dirname(finding.operation.path)):
                if is_exact(spelled) and os.path.islink(spelled):
                    yield self._places.locate(spelled, follow_last=False).path
        elif place.zone is Zone.SCRATCH and TOKEN in finding.operation.path:
            # What `mktemp` makes is new, and the others of that pattern are not this call's.
            return
        elif not place.is_found:
            # The shell keeps a glob that matches nothing as a name.
            yield place.path
            yield from iglob(escape(root) + place.path[len(root) :], include_hidden=True)
        else:
            yield from self._found(finding, place, root)

    def _found(self, finding: Finding, place: Place, root: str) -> Iterator[str]:
        if not os.path.isdir(root):
            yield root
        removes = finding.operation.kind in (Kind.DELETE, Kind.MOVE)
        enters_git = may_find_git_files(place, root) and (removes or "*" not in place.path[-1])
        for folder, folders, files in os.walk(root):
            for name in files:
                if may_match(place.path, name):
                    yield f"{folder}/{name}"
                    yield from _beside(f"{folder}/{name}", finding.part)
            taken = {name for name in folders if removes and may_match(place.path, name)}
            yield from (f"{folder}/{name}" for name in taken)
            folders[:] = [
                name
                for name in folders
                if name not in taken
                and (name != ".git" or enters_git)
                and self._rebuilt(f"{folder}/{name}") is not Rebuilt.YES
            ]
        if removes and may_match(place.path, os.path.basename(root)):
            self._shallow[root] = True

    def _add_path(self, path: str, finding: Finding, *, is_required: bool) -> None:
        part = finding.part
        if finding.operation.kind is Kind.WRITE and os.path.isdir(path):
            # What git writes in a folder is saved with its repository.
            if git_command(part) in ("checkout", "restore"):
                return
            self._paths |= dict.fromkeys(_written_through_links(part, path), is_required)
            if os.path.lexists(f"{path}/.git") and (names := _copied_names(part)):
                self._paths |= {f"{path}/{name}": is_required for name in names}
                return
        if finding.operation.kind is Kind.EDIT and os.path.isdir(path):
            is_recursive = any(re.fullmatch(r"-\w*R\w*|--recursive", w) for w in part.arguments)
            if part.name and part.name[0] in _FOLDER_ALONE and not is_recursive:
                self._shallow[path] = is_required
                return
            # A formatter or an unpacker changes few of the files in the folder that it is given.
            is_required = False
            is_task = any(operation.kind is Kind.TASK for operation in part.operations)
            if is_task and (root := work_tree_of(path)):
                self._add_repository(Repository(root, (path,), takes_untracked=True), False)
                return
        self._paths[path] = self._paths.get(path, False) or is_required

    def _add_command(self, part: Part, root: str) -> None:
        command = git_command(part)
        if stages(part) and self._has_versions_only_staged(root):
            self._add_repository(Repository(root, changes_files=False, stages=True), True)
        if may_move_refs(part):
            self._add_repository(Repository(root, changes_files=False, drops_refs=True), True)
        if not command:
            return
        words = [word for word in part.arguments if is_exact(word)]
        letters = "".join(word for word in words if re.fullmatch(r"-\w+", word))
        sweeps = command in ("clean", "stash")
        revisions = [_SOURCE_OPTION.sub("", word) for word in words]
        revisions = [word for word in revisions if word == "-" or word[:1] != "-"]
        if command in ("pull", "merge", "rebase"):
            revisions += ["@{upstream}", *([FETCHED] if command == "pull" else [])]
        if part.name[1:] in (("stash", "pop"), ("stash", "apply")):
            # A stash's third parent holds its untracked files.
            named = [f"stash@{{{w}}}" if w.isdigit() else w for w in revisions] or ["refs/stash"]
            revisions = [f"{name}{parent}" for name in named for parent in ("", "^3")]
        # A commit that is only named when it runs may track any file.
        is_vague = len(words) < len(part.arguments) and changes_files(part)
        # So may one that is reached by a range, a search or a revert.
        is_indirect = command == "revert" or any(re.search(r"\w\.\.|^:/.", w) for w in revisions)
        if command == "submodule" and "deinit" in (*part.name, *words):
            self._paths |= dict.fromkeys(Git(root).unwatched(()).submodules, True)
        # An earlier part may bring commits, or stage files, that git did not have at the save.
        fetches, adds = (("git", name) in self._programs for name in ("fetch", "add"))
        repository = Repository(
            root,
            revisions=(
                *revisions,
                *([FETCHED] if is_vague or is_indirect or fetches or adds else []),
            ),
            changes_files=changes_files(part),
            takes_untracked=adds
            or (fetches and command == "reset")
            or is_vague
            or command in ("clean", "apply")
            or (sweeps and ("u" in letters or "--include-untracked" in words)),
            takes_ignored=sweeps and (bool(re.search("[axX]", letters)) or "--all" in words),
            drops_refs=command in ("branch", "update-ref", "replace")
            or bool(re.search("[BC]", letters)),
            enters_submodules=command == "submodule" or "--recurse-submodules" in words,
        )
        named = [op.path for op in part.operations if op.path and op.kind is not Kind.GIT]
        takes_paths = command in ("rm", "mv", "restore") or (
            command == "checkout" and "--" in words
        )
        if takes_paths and not is_vague and not any(word[:1] == ":" for word in words):
            within = (fixed_folder(self._places.locate(p, follow_last=False).path) for p in named)
            repository = repository._replace(
                within=tuple(path for path in within if is_within(path, root))
            )
        if command in ("rm", "mv") and repository.within and os.path.exists(f"{root}/.gitmodules"):
            repository = repository._replace(within=(*repository.within, f"{root}/.gitmodules"))
        self._add_repository(repository, is_required=True)

    def _add_repository(self, new: Repository, is_required: bool) -> None:
        old, was_required = self._repositories.get(new.root, (new, False))
        within = old.within + new.within if old.within and new.within else ()
        merged = Repository(
            new.root,
            tuple(dict.fromkeys(within)),
            tuple(dict.fromkeys(old.revisions + new.revisions)),
            *(first or second for first, second in zip(old[3:], new[3:], strict=True)),
        )
        self._repositories[new.root] = (merged, was_required or is_required)


def _is_modest_file(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) <= _MENTIONED_BYTES


def _copied_names(part: Part) -> list[str]:
    """What `cp -r template/. .` puts in its destination. Empty if that is not known."""
    sources = [operation.path for operation in part.operations if operation.kind is Kind.READ]
    if part.name != ("cp",) or not all(is_exact(path) and os.path.isdir(path) for path in sources):
        return []
    return [name for source in sources for name in os.listdir(source)]


def _written_through_links(part: Part, destination: str) -> Iterator[str]:
    """`cp -r` writes to the file that a link in its destination leads to."""
    sources = [operation.path for operation in part.operations if operation.kind is Kind.READ]
    for source in filter(is_exact, sources) if part.name == ("cp",) else ():
        for folder, _, files in os.walk(source):
            copies = (f"{destination}/{os.path.relpath(folder, source)}/{name}" for name in files)
            yield from map(os.path.realpath, filter(os.path.islink, copies))


def _beside(path: str, part: Part) -> list[str]:
    """The other names that a program writes when it is given this one."""
    program = part.name[0] if part.name else ""
    if suffix := _COMPRESSED.get(program):
        return [path.removesuffix(suffix) if path.endswith(suffix) else path + suffix]
    if program == "ln":
        # A later part may write through the new link.
        named = (os.path.join(os.path.dirname(path), word) for word in part.arguments)
        return [os.path.realpath(each) for each in named if _is_modest_file(each)]
    if program in ("sed", "gsed", "perl", "ruby"):
        return [path + found[1] for w in part.arguments if (found := _BACKUP_SUFFIX.fullmatch(w))]
    return []
