"""Lists the work that git does not have, in whichever repositories hold the paths."""

import os
from enum import Enum
from glob import escape, glob

from jevtui.git_folders import work_tree_of
from jevtui.saving.git import Git, GitFailed, pathspecs
from jevtui.saving.threads import meanwhile


class Unsaved(Enum):
    CHANGED = "changed"
    UNTRACKED = "untracked"
    IGNORED = "ignored"
    # A repository's own folder.
    HISTORY = "history"
    # In no repository.
    LOOSE = "loose"
    # In a repository whose git is missing, refuses or hangs.
    UNKNOWN = "unknown"


def unsaved_files(paths: list[str]) -> dict[str, Unsaved]:
    """Those at or under the paths. A folder that is listed stands for all that is in it."""
    found: dict[str, Unsaved] = {}
    by_root: dict[str, list[str]] = {}
    for path in paths:
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if root := work_tree_of(path if is_folder else os.path.dirname(path)):
            by_root.setdefault(root, []).append(path)
        elif os.path.lexists(path):
            found[path] = Unsaved.LOOSE
            # It may be a folder of several repositories.
            by_root |= {(r := os.path.dirname(own)): [r] for own in glob(f"{escape(path)}/*/.git")}
    for root, within in by_root.items():
        found |= _in_repository(root, within)
    return found


def _in_repository(root: str, paths: list[str]) -> dict[str, Unsaved]:
    git = Git(root)
    try:
        unwatched = meanwhile(git.unwatched, paths)
        lines = git.status("--untracked-files=all", "--ignored=matching", *pathspecs(paths))
        assumed, submodules = unwatched.result()
    except GitFailed:
        return dict.fromkeys(paths, Unsaved.UNKNOWN)
    found = dict.fromkeys(assumed, Unsaved.CHANGED)
    for line in lines:
        if line[0] in "?!":
            state = Unsaved.UNTRACKED if line[0] == "?" else Unsaved.IGNORED
            found[f"{root}/{line[2:].rstrip('/')}"] = state
        elif line[2:4] not in (".D", "D."):
            found[f"{root}/{line.split(' ', 8 if line[0] == '1' else 10)[-1]}"] = Unsaved.CHANGED
    for submodule in submodules:
        found |= _in_repository(submodule, [submodule])
    return found
