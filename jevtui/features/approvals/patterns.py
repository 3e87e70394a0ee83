"""Which files a path stands for, when it is a glob or whatever a search finds."""

import os
from fnmatch import fnmatchcase

from jevtui.secrets.names import has_wildcard


def fixed_folder(path: str) -> str:
    """The path itself, or the deepest folder above its wildcards."""
    while has_wildcard(path) and not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


def may_match(path: str, name: str) -> bool:
    """The last name is enough to go by. A search may ignore case, and has classes that we lack."""
    pattern = os.path.basename(path).lower()
    return "[" in pattern or "\\" in pattern or fnmatchcase(name.lower(), pattern)
