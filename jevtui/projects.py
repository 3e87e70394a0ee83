"""Which project a folder belongs to. A project is a repository, with its worktrees and submodules.

This reads git's files and never runs git, so the answer is quick and does not depend on the load.
"""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from cachetools import TTLCache, cached

from jevtui.git_folders import pointer, work_tree_of


class Checkout(NamedTuple):
    # The top of the working tree; for a submodule, of its superproject's. Without git, the folder.
    root: str
    # What names the project: the top of its main working tree.
    project: str

    def in_main_tree(self, path: str) -> str:
        """The same path as it is in the project's main working tree."""
        return self.project + path[len(self.root) :] if is_within(path, self.root) else path


def checkout_of(folder: str, home: str) -> Checkout:
    """Both paths are real ones. The home directory, or a folder above it, is never a project."""
    root = top_above(folder, home)
    if not root:
        return Checkout(folder, folder)
    while (git_folder := _git_folder(root)) != f"{root}/.git":
        # A `.git` file can name any folder, so it counts only if that repository names it back.
        if _pointer(git_folder, "gitdir") == f"{root}/.git" and (main := _main_tree(git_folder)):
            return Checkout(root, root if is_within(home, main) else main)
        above = top_above(os.path.dirname(root), home)
        if not (above and is_within(git_folder, f"{_git_folder(above)}/modules")):
            break
        root = above
    return Checkout(root, root)


def find_workspace(workspace: str, home: str) -> tuple[str, Checkout]:
    """Its real path and its checkout. A call asks several times, so it is kept briefly."""
    try:
        found = os.stat(workspace)
    except (OSError, ValueError):
        found = None
    # A link that is pointed elsewhere, or a `.git` that comes or goes there, counts at once.
    return _find_workspace(workspace, home, found and (found.st_ino, found.st_mtime_ns))


@cached(TTLCache(maxsize=64, ttl=1), lock=threading.Lock())
def _find_workspace(workspace: str, home: str, version: object) -> tuple[str, Checkout]:
    real = real_path(workspace)
    return real, checkout_of(real, home)


def project_of(folder: str | os.PathLike[str]) -> str:
    return checkout_of(real_path(folder), real_path("~")).project


def worktrees_of(project: str) -> list[str]:
    """The project's linked worktrees, wherever they are."""
    registry = f"{_git_folder(project)}/worktrees"
    names = os.listdir(registry) if os.path.isdir(registry) else []
    roots = (os.path.dirname(_pointer(f"{registry}/{name}", "gitdir")) for name in sorted(names))
    return [root for root in roots if os.path.isdir(root) and project_of(root) == project]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder == "/" else folder + "/")


def real_path(path: str | os.PathLike[str]) -> str:
    """With `~` and links resolved, and each name spelled as it is on the disk."""
    return as_on_disk(os.path.realpath(os.path.expanduser(path)))


def as_on_disk(path: str, spelled_right: str = "") -> str:
    """On a disk that ignores case, as a Mac's does, `Src` may be the folder `src`."""
    found = spelled_right.rstrip("/")
    for name in filter(None, path[len(found) :].split("/")):
        # Only where another spelling works too is it worth listing the folder.
        if any(_exists(f"{found}/{other}") for other in _other_spellings(name)):
            name = _stored_name(found or "/", name)
        found = f"{found}/{name}"
    return found or "/"


def _other_spellings(name: str) -> set[str]:
    accents = () if name.isascii() else (normalize("NFC", name), normalize("NFD", name))
    return {name.swapcase(), *accents} - {name}


def _stored_name(folder: str, name: str) -> str:
    with suppress(OSError):
        if _exists(os.path.join(folder, name)):
            stored = _names_in(folder, os.stat(folder).st_mtime_ns).get(_folded(name), [name])
            return name if name in stored else stored[0]
    return name


@lru_cache(maxsize=64)
def _names_in(folder: str, changed_at: int) -> dict[str, list[str]]:
    by_folded: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        by_folded.setdefault(_folded(name), []).append(name)
    return by_folded


def _folded(name: str) -> str:
    return normalize("NFD", name).casefold()


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK, follow_symlinks=False)


def top_above(folder: str, home: str) -> str | None:
    top = work_tree_of(folder)
    return top if top and not is_within(home, top) else None


def _git_folder(root: str) -> str:
    return _pointer(root, ".git") or f"{root}/.git"


def _main_tree(worktree_git_folder: str) -> str:
    """Empty unless that is a worktree's folder in a repository."""
    registry = os.path.dirname(worktree_git_folder)
    common = os.path.dirname(registry)
    if registry != f"{common}/worktrees" or _pointer(worktree_git_folder, "commondir") != common:
        return ""
    parent = os.path.dirname(common)
    # A bare repository has no working tree, and names the project itself.
    return parent if _git_folder(parent) == common else common


def _pointer(folder: str, name: str) -> str:
    path = pointer(folder, name)
    return path and as_on_disk(os.path.realpath(path))
