"""Finds what a scope holds, and which of it has to be copied."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from jevtui.saving.contents import PIECE_BYTES, described, is_file, is_folder, look
from jevtui.saving.git import Git, GitFailed, by_work_tree, pathspecs
from jevtui.saving.model import CannotSave, Rebuilt, Repository, Scope, State, Version
from jevtui.saving.repository import (
    Pin,
    Snapshot,
    paths_at_risk,
    take_snapshot,
    untracked_folders,
)
from jevtui.saving.threads import meanwhile

MAX_SAVED_FILES = 500_000
# Below both of these, copying is quicker than asking git which files it has.
_COPIED_FILES, _COPIED_BYTES = 300, 8 * 2**20


class Survey:
    def __init__(self, scope: Scope, written_in: Callable[[str], Iterable[str]], pin: Pin) -> None:
        """`written_in` gives the files that earlier calls put in a folder of build output."""
        self._rebuilt, self._written_in, self._pin = scope.rebuilt, written_in, pin
        self.found: dict[str, os.stat_result | None] = {}
        # The versions that need no copy: what is skipped, and what git has.
        self.uncopied: dict[str, Version] = {}
        # Where anything that appears later is the call's work.
        self.roots: list[str] = []
        self.snapshots: list[tuple[Repository, Snapshot]] = []
        self._entered: set[str] = set()
        paths = list(scope.paths)
        for repository in scope.repositories:
            paths += self._add_repository(repository)
        self._add_trees(paths)
        for path in scope.shallow:
            self._add(path, look(path))
        for path in (*paths, *scope.shallow):
            while self.found.get(path, True) is None and not look(path := os.path.dirname(path)):
                self.found[path] = None
        self._refer_to_git()

    @property
    def to_copy(self) -> dict[str, int]:
        return {
            path: status.st_size
            for path, status in self.found.items()
            if status and is_file(status) and path not in self.uncopied
        }

    def _add_repository(self, scope: Repository) -> list[str]:
        git = Git(scope.root)
        assumed = scope.changes_files and meanwhile(git.assumed_unchanged, scope.within)
        snapshot = take_snapshot(git, scope, self._pin)
        paths = paths_at_risk(git, scope, snapshot)
        paths += assumed.result() if assumed else []
        for top in untracked_folders(git, scope):
            for folder, folders, _ in os.walk(top):
                self._add(folder, look(folder))
                folders[:] = [n for n in folders if self._rebuilt(f"{folder}/{n}") is Rebuilt.NO]
        self.snapshots.append((scope, snapshot))
        if scope.changes_files and (scope.enters_submodules or _recurses(git)):
            for root in git.unwatched(scope.within).submodules:
                paths += self._add_repository(scope._replace(root=root, within=()))
        return paths

    def _add(self, path: str, status: os.stat_result | None) -> None:
        self.found[path] = status
        if len(self.found) > MAX_SAVED_FILES:
            raise CannotSave(f"it changes more than {MAX_SAVED_FILES:,} files")

    def _add_trees(self, paths: list[str]) -> None:
        waiting = [(path, look(path)) for path in dict.fromkeys(paths)]
        self.roots = [path for path, status in waiting if not is_file(status)]
        # Git is asked about all the names that look like build output together, a layer at a time.
        while waiting:
            doubtful = self._walk(waiting)
            skipped = self._confirmed(doubtful)
            waiting = []
            for path, status in doubtful.items():
                if path in skipped:
                    written = set(self._written_in(path))
                    for each in written:
                        self._add(each, look(each))
                    if path not in written:
                        self.uncopied[path] = described(State.SKIPPED, status)
                elif is_folder(status):
                    waiting += self._children(path)

    def _walk(self, waiting: list[tuple[str, os.stat_result | None]]) -> dict[str, os.stat_result]:
        """Add the trees, and return the paths at which it stopped because they look rebuilt."""
        doubtful = {}
        while waiting:
            path, status = waiting.pop()
            self._add(path, status)
            if status and (is_folder(status) or status.st_size > PIECE_BYTES):
                if self._rebuilt(path) is not Rebuilt.NO:
                    doubtful[path] = status
                elif is_folder(status):
                    waiting += self._children(path)
        return doubtful

    def _children(self, folder: str) -> list[tuple[str, os.stat_result | None]]:
        if folder in self._entered:
            return []
        self._entered.add(folder)
        return [(path, look(path)) for path in children(folder)]

    def _confirmed(self, doubtful: Iterable[str]) -> set[str]:
        """`build` may be source, unless git ignores it and tracks nothing in it."""
        confirmed: set[str] = set()
        for root, paths in by_work_tree(doubtful).items():
            tracked: set[str] = set()
            ignored: set[str] = set()
            with suppress(GitFailed):
                if root:
                    tracked, ignored = _tracked_and_ignored(Git(root), paths)
            confirmed.update(
                path
                for path in paths
                if path not in tracked and (path in ignored or self._rebuilt(path) is Rebuilt.YES)
            )
        return confirmed

    def _refer_to_git(self) -> None:
        """In a large save, note only the id of each file that is exactly what HEAD has."""
        sizes = self.to_copy
        if len(sizes) <= _COPIED_FILES and sum(sizes.values()) <= _COPIED_BYTES:
            return
        for root, paths in by_work_tree(sizes).items():
            # If git does not answer, or its own folder is at risk, the files are copied.
            with suppress(GitFailed):
                if root and not self._holds_objects_of(git := Git(root)):
                    head, blobs = _committed(git, {path: sizes[path] for path in paths})
                    if blobs:
                        self._pin(root, {head})
                    for path, blob in blobs.items():
                        if status := self.found[path]:
                            data = os.fsencode(f"{blob} {root}")
                            self.uncopied[path] = described(State.BLOB, status, data)

    def _holds_objects_of(self, git: Git) -> bool:
        own = (f"{git.root}/.git", git.common_folder, f"{git.common_folder}/objects")
        return any(path in self.found for path in own)


def children(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _recurses(git: Git) -> bool:
    return git.settings.get("submodule.recurse", "false").lower() not in ("false", "no", "off", "0")


def _tracked_and_ignored(git: Git, paths: list[str]) -> tuple[set[str], set[str]]:
    tracked: set[str] = set()
    for name in git.fields("ls-files", "-z", *pathspecs(paths)):
        path = f"{git.root}/{name}"
        while path not in tracked and len(path) > len(git.root):
            tracked.add(path)
            path = os.path.dirname(path)
    ignored = b""
    # It fails when nothing is ignored, and does not take literal paths.
    with suppress(GitFailed):
        feed, variables = "\0".join(paths), {"GIT_LITERAL_PATHSPECS": "0"}
        ignored = git.run("check-ignore", "-z", "--stdin", feed=feed, variables=variables)
    return tracked, set(os.fsdecode(ignored).split("\0"))


def _committed(git: Git, sizes: dict[str, int]) -> tuple[str, dict[str, str]]:
    [head] = git.lines("rev-parse", "--verify", "HEAD")
    within = pathspecs(sizes)
    lines = git.status("--untracked-files=no", *within)
    differing = {f"{git.root}/{line.split(' ', 8 if line[0] == '1' else 10)[-1]}" for line in lines}
    differing.update(git.assumed_unchanged(within[1:]))
    blobs = {}
    for line in git.fields("ls-tree", "-r", "-z", "--long", head, *within):
        fields, _, name = line.partition("\t")
        mode, _, blob, size = fields.split()
        # A filter or a change of line endings makes the file another size than the blob.
        path = f"{git.root}/{name}"
        if mode.startswith("100") and str(sizes.get(path)) == size and path not in differing:
            blobs[path] = blob
    return head, blobs
