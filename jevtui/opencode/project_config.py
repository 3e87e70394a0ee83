"""What a project's own OpenCode config does to jevtui."""

import re
from collections.abc import Iterator
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.files import read_exactly
from jevtui.jsonc import Document
from jevtui.locations import Locations, opencode_configs

PLUGIN_ID = "jevtui"
_AGENT_FOLDERS = ("agent", "agents", "mode", "modes")
# An escape or a placeholder could come to spell either of the words.
_MAY_SET_RULES = re.compile(r"permission|tools|\\|\{(env|file):")


def project_configs(directory: Path, locations: Locations) -> list[Path]:
    """Those that are there, in the order in which OpenCode lays them over each other."""
    folders = locations.project_folders(directory)[::-1]
    paths = opencode_configs(*folders, *(folder / ".opencode" for folder in folders))
    return [path for path in paths if path.is_file()]


def file_that_removes_plugin(directory: Path, locations: Locations) -> Path | None:
    """OpenCode 2 switches a plugin off for `-id`, and on again for `id`. The last entry counts."""
    remover = None
    own = opencode_configs(locations.opencode_config)
    for path in (*own, *project_configs(directory, locations)):
        for entry in _plugin_entries(path):
            if entry.removeprefix("-") in (PLUGIN_ID, "*"):
                remover = path if entry.startswith("-") else None
    return remover


def files_with_rules(directory: Path, locations: Locations) -> Iterator[Path]:
    """The project's files that may give OpenCode permission rules. They are not parsed for that."""
    agents = (
        path
        for folder in locations.project_folders(directory)
        for name in _AGENT_FOLDERS
        for path in (folder / ".opencode" / name).rglob("*.md")
        if path.is_file()
    )
    for paths in (project_configs(directory, locations), agents):
        yield from filter(_may_set_rules, paths)


def _may_set_rules(path: Path) -> bool:
    try:
        return bool(_MAY_SET_RULES.search(read_exactly(path)))
    except JevtuiError:
        return True


def _plugin_entries(path: Path) -> list[str]:
    if "plugin" not in read_exactly(path):
        return []
    config = Document.read(path).value
    lists = (config.get(key) for key in ("plugin", "plugins"))
    return [
        each for found in lists if isinstance(found, list) for each in found if type(each) is str
    ]
