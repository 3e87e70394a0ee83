"""Files that git or OpenCode would run later, though their names do not say so."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from jevtui.errors import JevtuiError
from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.places import Place, Places, runs_later
from jevtui.git_folders import work_tree_of
from jevtui.jsonc import Document
from jevtui.locations import opencode_configs
from jevtui.projects import is_within
from jevtui.sandbox.changes import fingerprint
from jevtui.saving.git import Git, by_work_tree
from jevtui.shell.operations import Kind

_OPENCODE_KEYS = ("plugin", "plugins", "mcp", "formatter", "lsp", "provider", "providers", "shell")
# A change to the project's own configs or hooks is seen at once.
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
_GIT_SETTING = re.compile(r'(?m)^\s*(?:\[.*?\]\s*)?([\w-]+)\s*=\s*((?:"[^"\n]*"|\\\n|[^\n#;])*)')
_NAMES_DATA = ("file", "template", "url")
_WORD = re.compile(r"[^\s'\"!;&|()=]+")


class EntryPoints:
    """Read from the real files, before a command's changes reach them."""

    def __init__(self, root: str, places: Places, links: list[str], changed: list[str]) -> None:
        self._files: set[str] = set()
        # All that is in one of these counts.
        self._folders: set[str] = set()
        self._home = places.machine.home
        inner = (each for each in by_work_tree(changed) if each and is_within(each, root))
        for work_tree in {root, *inner}:
            self._read_git_config(work_tree)
        for config in filter(os.path.isfile, _opencode_configs(root, places)):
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

    def _read_git_config(self, root: str) -> None:
        """Read here, and with every conditional include, so that no verdict waits for git."""
        hooks, *configs = _git_files(root, self._home)
        hook_folders = [hooks]
        for config in configs:
            for key, value in _git_settings(config):
                path = self._home + value[1:] if value.startswith("~/") else value
                if key == "hookspath":
                    hook_folders.append(os.path.join(root, path))
                elif key == "path":
                    included = _spellings(os.path.dirname(config), path)
                    configs += included - self._files
                    self._files |= included
                elif not key.endswith(_NAMES_DATA):
                    # A filter, a driver, a monitor or an alias may name a script.
                    self._files.update(*(_spellings(root, word) for word in _words(value)))
        for folder in hook_folders:
            self._folders |= _spellings(root, folder)
            with suppress(OSError, ValueError), os.scandir(folder) as hooks_there:
                links = (hook.path for hook in hooks_there if hook.is_symlink())
                self._files.update(map(os.path.realpath, links))

    def _read_opencode_config(self, config: Path) -> None:
        with suppress(JevtuiError):
            settings = Document.read(config).value
            for key in _OPENCODE_KEYS:
                for word in _words(settings.get(key)):
                    found = _spellings(str(config.parent), word.removeprefix("file://"))
                    (self._folders if key.startswith("plugin") else self._files).update(found)


_sources: TTLCache[object, list[str]] = TTLCache(64, _CONFIG_SECONDS)
_known: TTLCache[object, EntryPoints] = TTLCache(64, _CONFIG_SECONDS)


def with_entry_points(findings: list[Finding], places: Places) -> list[Finding]:
    """The findings, with a gate on each write to a file that a config names."""
    by_folder: dict[str, EntryPoints] = {}

    def is_entry_point(finding: Finding) -> bool:
        place, writes = finding.place, finding.operation.kind in (Kind.EDIT, Kind.WRITE)
        if not (writes and place and place.checkout and finding.level < Level.DESTRUCTIVE):
            return False
        if (folder := os.path.dirname(place.path)) not in by_folder:
            by_folder[folder] = _entry_points_near(place.path, place.checkout.root, places)
        return place.path in by_folder[folder]

    return [
        each._replace(level=Level.DESTRUCTIVE, why=f"{each.why}, which runs later unasked")
        if is_entry_point(each)
        else each
        for each in findings
    ]


def _entry_points_near(path: str, root: str, places: Places) -> EntryPoints:
    site = (root, work_tree_of(os.path.dirname(path)) or root, places.workspace)
    if not (sources := _sources.get(site)):
        sources = [file for each in set(site[:2]) for file in _git_files(each, places.machine.home)]
        sources += map(str, _opencode_configs(root, places))
        _sources[site] = sources
    key = (site, *(os.access(each, os.F_OK) and fingerprint(os.stat(each)) for each in sources))
    if not (found := _known.get(key)):
        found = _known[key] = EntryPoints(root, places, [], [path])
    return found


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


def _opencode_configs(root: str, places: Places) -> list[Path]:
    folders = {Path(root), *places.machine.locations.project_folders(Path(places.workspace))}
    return [
        config for each in sorted(folders) for config in opencode_configs(each, each / ".opencode")
    ]


def _git_files(root: str, home: str) -> list[str]:
    """The folder of hooks, and then the configs."""
    git = Git(root)
    own, common = git.folder, git.common_folder
    settings = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return [
        *(f"{common}/hooks", f"{common}/config", f"{own}/config.worktree"),
        *(f"{home}/.gitconfig", f"{settings}/git/config", "/etc/gitconfig"),
    ]


def _git_settings(config: str) -> list[tuple[str, str]]:
    """Each key without its section, and its value."""
    if not (os.path.isfile(config) and os.access(config, os.R_OK)):
        return []
    found = _GIT_SETTING.findall(os.fsdecode(Path(config).read_bytes()))
    return [(key.lower(), re.sub(r'\\\n|\\?"', "", value).strip()) for key, value in found]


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
