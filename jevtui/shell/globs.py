"""The files that a pattern matches, in each shell."""

import re

from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.words import UNKNOWN, is_exact

# A link may lead in a circle.
_DEEPEST = 32
_ANY_DEPTH = re.compile(r"(?:^|(?<=/))\*{2,3}/")


def matches_of(call: Call, pattern: str) -> list[str]:
    """The matches in every directory that the shell may be in, with a gap if some are not known."""
    dialect, components = call.shell.dialect, pattern.rstrip("/").split("/")
    if dialect is Dialect.POSIX and ("[^" in pattern or components[-1] == ".*"):
        call.differs("a pattern")
    if dialect is not Dialect.ZSH and ".*" in components[:-1]:
        call.unknown("uses `.*`, which some shells match with `..`", beside=True)
    words: list[str] = []
    for folder in filter(is_exact, call.scope.directories):
        if dialect is Dialect.ZSH and _ANY_DEPTH.search(pattern):
            found = _at_any_depth(call, folder, pattern)
        else:
            found = call.shell.surroundings.disk.glob(folder, pattern)
        words += [UNKNOWN] if found is None else found
    return words


def _at_any_depth(call: Call, folder: str, pattern: str) -> list[str] | None:
    """To zsh, `**/` is any number of folders."""
    disk = call.shell.surroundings.disk
    above, below, *more = _ANY_DEPTH.split(pattern)
    if more or not disk.is_folder(folder):
        return None
    found: list[str] = []
    for _ in range(_DEEPEST):
        files, folders = disk.glob(folder, above + below), disk.glob(folder, f"{above}*/")
        if files is None or folders is None:
            return None
        found += filter(None, files)
        if not folders:
            return found
        above += "*/"
    return None
