"""Where a work tree and git's own folders are, read from the disk as git reads them."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

# Gives a file's text, or None if there is no such file.
Read = Callable[[str], str | None]


def work_tree_of(path: str) -> str | None:
    """The top of the innermost repository, worktree or submodule that holds the path."""
    with suppress(ValueError):
        while not os.access(os.path.join(path, ".git"), os.F_OK, follow_symlinks=False):
            if path == (parent := os.path.dirname(path)):
                return None
            path = parent
        return path
    return None


def _first_line(path: str) -> str | None:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.readline(8192))
    return None


def pointer(folder: str, name: str, read: Read = _first_line) -> str:
    """The path in one of git's one-line files, with no link resolved. Empty if there is none."""
    text = (read(f"{folder}/{name}") or "").removeprefix("gitdir: ")
    line = re.split(r"[\0\n]", text, maxsplit=1)[0].rstrip("\r")
    return line and os.path.join(folder, line)


def own_folder(work_tree: str, read: Read = _first_line) -> str:
    """Where git keeps that work tree's HEAD and index."""
    return pointer(work_tree, ".git", read) or f"{work_tree}/.git"


def common_folder(work_tree: str, read: Read = _first_line) -> str:
    """Where the objects and refs are, which linked worktrees share."""
    own = own_folder(work_tree, read)
    return pointer(own, "commondir", read) or own
