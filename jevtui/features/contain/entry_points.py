"""Files that git or OpenCode would run later, though their names do not say so."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cachetools.func import ttl_cache

from jevtui.errors import JevtuiError
from jevtui.features.approvals.places import Place, Places, runs_later
from jevtui.jsonc import Document
from jevtui.locations import opencode_configs
from jevtui.projects import is_within
from jevtui.sandbox.changes import fingerprint, look_at
from jevtui.saving.git import Git, by_work_tree

_OPENCODE_KEYS = ("plugin", "plugins", "mcp", "formatter", "lsp", "provider", "providers", "shell")
# A change to the repository's own config is seen at once.
_CONFIG_SECONDS = 60
# Tools keep caches there too: `node_modules/.vite`, `__pycache__`.
_INSTALLED = re.compile(
    r"(?P<above>.*?/)??node_modules/(?:\.pnpm/|[^.]).*|.*/site-packages/(?!.*__pycache__).+"
)
# What completes a name that runs later, after one of the folders on the way to it.
_BELOW = (
    *("a", "tasks.json", "settings.json", "opencode", "a.pth", "pint", "bin/pint", "prettier/a"),
    "activate",
)
_WORD = re.compile(r"[^\s'\"!;&|()=]+")


class EntryPoints:
    """Read from the real files, before a command's changes reach them."""

    def __init__(self, root: str, places: Places, links: list[str], changed: list[str]) -> None:
        self._files: set[str] = set()
        # All that is in one of these counts.
        self._folders: set[str] = set()
        self._read_git_config(root, f"{places.project}/.git")
        for inner in by_work_tree(changed):
            if inner and inner != root and is_within(inner, root):
                self._read_git_config(inner, Git(inner).common_folder)
        for folder in {
            Path(root),
            *places.machine.locations.project_folders(Path(places.workspace)),
        }:
            for config in filter(os.path.isfile, opencode_configs(folder, folder / ".opencode")):
                self._read_opencode_config(config)
        self._folders |= {
            os.path.realpath(link) for link in links if _is_on_the_way(link.removeprefix(root))
        }
        self._root = root
        self._folders = {folder for folder in self._folders if not is_within(root, folder)}

    def __contains__(self, path: str) -> bool:
        return path in self._files or any(is_within(path, folder) for folder in self._folders)

    def is_redirected_by(self, link: str) -> bool:
        """A link in a folder's place gives new names to whatever is behind it."""
        below = (is_within(each, link) for each in (*self._files, *self._folders))
        return _is_on_the_way(link.removeprefix(self._root)) or any(below)

    def _read_git_config(self, root: str, git_folder: str) -> None:
        hooks = [f"{git_folder}/hooks"]
        for key, value in _git_config(root, fingerprint(look_at(f"{git_folder}/config"))):
            if key == "core.hookspath":
                hooks.append(os.path.join(root, os.path.expanduser(value)))
            elif key.startswith("include"):
                self._files |= _spellings(git_folder, os.path.expanduser(value))
            else:
                # A filter, a driver, a monitor or an alias may name a script.
                self._files.update(*(_spellings(root, word) for word in _words(value)))
        for folder in hooks:
            self._folders |= _spellings(root, folder)
            self._files.update(map(os.path.realpath, Path(folder).glob("*")))

    def _read_opencode_config(self, config: Path) -> None:
        with suppress(JevtuiError):
            settings = Document.read(config).value
            for key in _OPENCODE_KEYS:
                for word in _words(settings.get(key)):
                    found = _spellings(str(config.parent), word.removeprefix("file://"))
                    (self._folders if key.startswith("plugin") else self._files).update(found)


def _is_on_the_way(name: str) -> bool:
    return runs_later(name) or any(runs_later(f"{name}/{rest}") for rest in _BELOW)


def is_installed(place: Place) -> bool:
    """OpenCode's formatters and language servers load the project's installed packages."""
    found = _INSTALLED.fullmatch(place.name)
    return bool(found and not Place(place.path, place.zone, found["above"] or "").is_build_output)


def makes_a_repository(path: str, changed: set[str]) -> bool:
    """Git obeys the config of any folder that looks like a bare repository, when run in it."""
    folder, name = os.path.split(path)

    def has(part: str) -> bool:
        return f"{folder}/{part}" in changed or os.path.lexists(f"{folder}/{part}")

    is_part = name in ("HEAD", "config", "commondir", "objects", "refs", "hooks")
    if is_part and has("HEAD") and (has("commondir") or (has("objects") and has("refs"))):
        return True
    return os.path.basename(folder) == "hooks" and makes_a_repository(folder, changed)


@ttl_cache(maxsize=64, ttl=_CONFIG_SECONDS)
def _git_config(root: str, _version: object) -> list[tuple[str, str]]:
    argv = ["git", "-C", root, "config", "--list", "-z"]
    try:
        listed = subprocess.run(argv, capture_output=True, timeout=30).stdout
    except FileNotFoundError:
        return []
    except subprocess.TimeoutExpired as error:
        raise JevtuiError("git did not list its settings in time.") from error
    return [entry.partition("\n")[::2] for entry in os.fsdecode(listed).split("\0")]


def _words(value: object) -> Iterator[str]:
    """Those that could be a file's path."""
    if isinstance(value, str):
        yield from (word for word in _WORD.findall(value) if "/" in word or "." in word)
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _words(member)


def _spellings(folder: str, path: str) -> set[str]:
    path = os.path.join(folder, path.replace("\0", ""))
    return {os.path.normpath(path), os.path.realpath(path)}
