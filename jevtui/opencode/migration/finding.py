"""Looks for the old plugins in the person's own OpenCode config, and in a project's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from jevtui.errors import JevtuiError
from jevtui.jsonc import Document
from jevtui.locations import Locations, opencode_configs
from jevtui.opencode.config import SECRET_NAME, ConfigChange
from jevtui.opencode.migration.plugins import PLUGINS, OldPlugin, Options, identify

# Version 1's spelling and version 2's, of both the config's list and the folder.
_SPELLINGS = ("plugin", "plugins")
_READ_BY_JEVTUI_TOO = {"JEV_ENDPOINT", "JEV_MODEL"}


@dataclass(frozen=True)
class Found:
    plugin: OldPlugin
    # The config that lists it, or its own file. None if only its variables are set.
    path: Path | None = None
    options: Options = field(default_factory=dict)
    is_listed: bool = False

    @property
    def keys(self) -> list[str]:
        """The secrets among its options."""
        return [
            str(value) for name, value in self.options.items() if value and SECRET_NAME.search(name)
        ]


@dataclass
class Scope:
    """What was found for all projects, or in one."""

    project: Path | None
    found: list[Found] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def search(self, configs: list[Path], folders: list[Path]) -> None:
        for path in dict.fromkeys(configs):
            try:
                if path.is_file():
                    self.found += (found for found, _, _ in _entries(Document.read(path)))
            except (JevtuiError, OSError) as error:
                self.problems.append(str(error))
        for folder in (parent / name for parent in folders for name in _SPELLINGS):
            for path in sorted(folder.glob("*")):
                is_loaded = path.suffix in (".js", ".ts") or path.is_dir()
                if is_loaded and (plugin := identify(_names(f"plugins/{path.name}", path), {})):
                    self.found.append(Found(plugin, path))


def own_scope(locations: Locations, environment: Mapping[str, str]) -> Scope:
    folders = [locations.opencode_config, locations.home / ".opencode"]
    configs = [folders[0] / "config.json", *opencode_configs(*folders)]
    if named := environment.get("OPENCODE_CONFIG"):
        configs.append(Path(named).expanduser().absolute())
    scope = Scope(None)
    scope.search(configs, folders)
    for plugin in PLUGINS:
        is_set = any(map(environment.get, plugin.variables.keys() - _READ_BY_JEVTUI_TOO))
        if is_set and all(found.plugin is not plugin for found in scope.found):
            scope.found.append(Found(plugin))
    return scope


def project_scopes(folder: Path, locations: Locations) -> Iterator[Scope]:
    for project in locations.project_folders(folder):
        scope = Scope(project)
        scope.search(opencode_configs(project, project / ".opencode"), [project / ".opencode"])
        yield scope


def switching_off(found: Found) -> ConfigChange | None:
    """The change that takes the plugin out of the config that lists it."""
    if not (found.path and found.is_listed):
        return None
    before = after = Document.read(found.path)
    for entry, key, position in reversed(list(_entries(before))):
        if entry.plugin is found.plugin:
            after = after.without(key, position)
    return ConfigChange(found.path, before.text, after.text) if after != before else None


def _entries(document: Document) -> Iterator[tuple[Found, str, int]]:
    # Parsing is slow, and most configs list no plugin.
    for key in _SPELLINGS if "plugin" in document.text else ():
        listed = document.value.get(key)
        for position, entry in enumerate(listed if isinstance(listed, list) else []):
            match entry:
                case [str(name), dict(options)] | {"package": str(name), "options": dict(options)}:
                    pass
                case str(name) | [str(name), *_] | {"package": str(name)}:
                    options = {}
                case _:
                    continue
            checkout = document.path.parent / unquote(name.removeprefix("file://"))
            # To OpenCode 2, a leading minus takes a plugin away.
            if not name.startswith("-") and (plugin := identify(_names(name, checkout), options)):
                yield Found(plugin, document.path, options, is_listed=True), key, position


def _names(name: str, checkout: Path) -> str:
    """A checkout's folder can have any name, but its package.json has the real one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (package := checkout / "package.json").is_file():
            return f"{name} {json.loads(package.read_bytes())['name']}"
    return name
