"""The real file system, as the shell walker may see it."""

import os
from fnmatch import fnmatchcase

from jevtui.secrets.names import has_wildcard

MAX_FILE_BYTES = 1024 * 1024
MAX_GLOB_MATCHES = 1000
MAX_ENTRIES_SCANNED = 50_000


class RealDisk:
    """Serves one request, so that all of its globs share one bound."""

    exists = staticmethod(os.path.lexists)
    is_folder = staticmethod(os.path.isdir)

    def __init__(self) -> None:
        self._entries_left = MAX_ENTRIES_SCANNED

    def read(self, path: str) -> str | None:
        try:
            if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
                return None
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read()
        except OSError:
            return None

    def glob(self, folder: str, pattern: str) -> list[str] | None:
        # `glob.glob` cannot be stopped part way through `/*/*/*/*`, and reads `[^a]` wrongly.
        if "[:" in pattern:
            return None
        found = [""]
        for component in pattern.replace("[^", "[!").split("/"):
            if self._entries_left <= 0 or len(found) > MAX_GLOB_MATCHES:
                return None
            found = [
                f"{start}{name}/"
                for start in found
                for name in self._matching(os.path.join(folder, start), component)
            ]
        if self._entries_left <= 0 or len(found) > MAX_GLOB_MATCHES:
            return None
        return [path[:-1] for path in found if self.exists(os.path.join(folder, path[:-1]))]

    def _matching(self, folder: str, component: str) -> list[str]:
        if not has_wildcard(component):
            return [component]
        try:
            names = os.listdir(folder) if self._entries_left > 0 else []
        except OSError:
            return []
        self._entries_left -= len(names) + 1
        shows_hidden = component.startswith(".")
        # Before bash 5.2, `.*` matches `..` too.
        if shows_hidden and component != ".*":
            names.append("..")
        return sorted(
            name
            for name in names
            if (shows_hidden or not name.startswith(".")) and fnmatchcase(name, component)
        )
