"""Finds what a contained command must not get: secret files and variables, and live sockets."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached

from jevtui.sandbox.folders import resolved
from jevtui.sandbox.hard_links import FileId
from jevtui.sandbox.view import CannotContain
from jevtui.secrets.names import is_credential_store, is_secret_path, is_secret_variable
from jevtui.secrets.values import scrub

MAX_FOLDERS_SEARCHED = 100_000
HIDDEN_NOTICE = "jevtui hides this file from contained commands."
HIDDEN_FILE = f"# {HIDDEN_NOTICE}\n"
# Secret by name, but a package manager behaves differently without the rest of them.
TOOL_SETTINGS = (".npmrc", ".yarnrc.yml")
# Installed or generated, and too many to search before every command.
_NOT_SEARCHED = frozenset(
    {".git", "node_modules", "site-packages", "__pycache__", ".mypy_cache", ".next", ".gradle"}
)
_SETTINGS_FOLDER = re.compile(r"/\.[^/]+|/\.config/[^/]+")
_PUBLIC_IN_ETC = re.compile(r"/etc/(?:ssl/cert|pki/|ca-certificates|apt/|java|fwupd|alternatives)")
# A file system's clock may be this coarse, so a folder changed since could change again unseen.
_SETTLED_NS = 2 * 10**9
# They lead to services outside, or to folders that are not there.
_DROPPED_VARIABLES = re.compile(
    r"SSH_A\w+|GPG_AGENT_INFO|DBUS_\w+|(?:WAYLAND_)?DISPLAY|XAUTHORITY|TMUX\w*|WSL_INTEROP|JEVTUI_\w+"
    r"|XDG_(?:RUNTIME_DIR|CACHE_HOME)|TMP(?:DIR)?|TEMP|OPENCODE_CONFIG_CONTENT|DIRENV_DIFF"
    r"|__MISE_\w+|UV_CACHE_DIR|GOCACHE|(?i:npm_config_cache|(?:https?|all)_proxy|.*_auth\w*)"
)
_LOGIN_LINE = re.compile(
    r"(?i)^(?!\s*\[).*(?:auth|token|password|secret|key\s*[=:])|https?://[^/]*@"
)


# More paths to hide than names give away. Its answers are remembered while it compares equal
# and has the same `repr`.
Withheld = Callable[[str], bool]


class _Listing(NamedTuple):
    changed_at: int
    folders: list[str]
    secrets: list[str]
    links: list[str]
    git_folders: list[str]


class Found(NamedTuple):
    secrets: list[str]
    links: list[str]
    git_folders: list[str]


class Search:
    """Lists a folder again only if it has changed, so a later search costs one `stat` for each."""

    def __init__(self) -> None:
        self._listings: LRUCache[object, dict[str, _Listing]] = LRUCache(64)
        self._links: LRUCache[str, list[str]] = LRUCache(64)

    def links_seen(self, root: str) -> list[str]:
        """By the last search, if there was one."""
        return self._links[root] if root in self._links else self.below(root).links

    def below(self, root: str, is_withheld: Withheld | None = None) -> Found:
        found = self._walk(root, is_withheld, partial(_list, root, is_withheld))
        self._links[root] = found.links
        return found

    def in_home(self, home: str) -> list[str]:
        """The secrets where programs keep their logins. The rest is too much to search."""
        return self._walk(home, "home", partial(_list_settings, home)).secrets

    def names_of(self, files: frozenset[FileId], root: str) -> list[str]:
        """Wherever they are below it, among installed packages too."""
        return self._walk(root, files, partial(_list_names, files)).secrets

    def _walk(self, root: str, key: object, list_folder: Callable[[str, int], _Listing]) -> Found:
        earlier, listings = self._listings.get((root, key), {}), {}
        settled = time.time_ns() - _SETTLED_NS
        found, folders = Found([], [], []), [root]
        try:
            # From here, the kernel has fewer names to look up for each folder.
            top, start = os.open(root, os.O_PATH), len(root) + 1
        except (FileNotFoundError, NotADirectoryError):
            return found
        try:
            for folder in folders:
                try:
                    changed_at = os.stat(folder[start:] or root, dir_fd=top).st_ctime_ns
                    listing = earlier.get(folder)
                    if not listing or listing.changed_at != changed_at:
                        listing = list_folder(folder, changed_at)
                except PermissionError:
                    # A name in it could still be opened, by a command that guesses it.
                    if os.access(folder, os.X_OK) or os.stat(folder).st_uid == os.getuid():
                        found.secrets.append(folder)
                    continue
                except (FileNotFoundError, NotADirectoryError):
                    continue
                if changed_at < settled:
                    listings[folder] = listing
                if listing.folders:
                    folders += listing.folders
                    _check_count(root, len(folders))
                if listing.secrets or listing.links or listing.git_folders:
                    found.secrets.extend(listing.secrets)
                    found.links.extend(listing.links)
                    found.git_folders.extend(listing.git_folders)
        finally:
            os.close(top)
        self._listings[root, key] = listings
        return found


def _check_count(root: str, folders: int) -> None:
    if folders > MAX_FOLDERS_SEARCHED:
        limit = f"{MAX_FOLDERS_SEARCHED:,}"
        raise CannotContain(f"{root} has over {limit} folders to search for secret files.")


def _list(root: str, is_withheld: Withheld | None, folder: str, changed_at: int) -> _Listing:
    listing = _Listing(changed_at, [], [], [], [])
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                listing.links.append(entry.path)
            elif entry.name == ".git":
                listing.git_folders.append(entry.path)
            # A folder is withheld if whatever is in it would be.
            asked_as = f"{entry.path}/*" if entry.is_dir(follow_symlinks=False) else entry.path
            if _is_secret(root, entry) or (is_withheld and is_withheld(asked_as)):
                listing.secrets.append(entry.path)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_SEARCHED:
                listing.folders.append(entry.path)
    return listing


def _list_settings(home: str, folder: str, changed_at: int) -> _Listing:
    listing = _list(home, None, folder, changed_at)
    folders = [each for each in listing.folders if _SETTINGS_FOLDER.fullmatch(each, len(home))]
    return _Listing(changed_at, folders, listing.secrets, [], [])


def _list_names(files: frozenset[FileId], folder: str, changed_at: int) -> _Listing:
    listing, device = _Listing(changed_at, [], [], [], []), os.stat(folder).st_dev
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                listing.folders.append(entry.path)
            elif (device, entry.inode()) in files:
                listing.secrets.append(entry.path)
    return listing


def _is_secret(root: str, entry: os.DirEntry[str]) -> bool:
    name = entry.path[len(root) + 1 :]
    if root == "/etc":
        # Root owns these, and needs no privilege to read them.
        if not entry.is_symlink() and not entry.stat().st_mode & 0o004:
            return os.access(entry.path, os.R_OK)
        if _PUBLIC_IN_ETC.match(entry.path):
            return False
    # The `os.path` functions, because an entry's own raise for a loop of links.
    if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
        return is_credential_store(name)
    return is_secret_path(name) or is_credential_store(entry.path)


def repositories_in(git_folder: str) -> Iterator[str]:
    """The repository's own, and those of the submodules that it keeps."""
    for folder, folders, files in os.walk(git_folder):
        if "HEAD" in files:
            folders[:] = [name for name in folders if name in ("modules", "worktrees")]
            if "commondir" not in files:
                yield resolved(folder)


def without_secret_lines(text: str) -> str:
    """A tool's settings as the tool needs them, less any login."""
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if _is_public(line) and not _LOGIN_LINE.search(line))


def public_variables(environment: Mapping[str, str]) -> dict[str, str]:
    named = {
        name: value
        for name, value in environment.items()
        if name and "=" not in name and "\0" not in name + value
        if not (is_secret_variable(name) or _DROPPED_VARIABLES.fullmatch(name))
    }
    return {name: value for name, value in named.items() if _is_public(f"{name}={value}")}


# Kept by hash, so that no secret stays in memory.
@cached(LRUCache(2048), key=hash, lock=threading.Lock())
def _is_public(line: str) -> bool:
    return scrub(line) == line


def live_sockets() -> Iterator[str]:
    """A read-only mount does not stop a connection to a socket in it."""
    for line in Path("/proc/net/unix").read_bytes().splitlines():
        if (start := line.find(b" /")) > 0:
            yield os.fsdecode(line[start + 1 :])
