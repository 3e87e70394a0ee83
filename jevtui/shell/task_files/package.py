"""package.json's scripts, and the packages of a monorepo."""

import json
import posixpath
import re
import shlex
from contextlib import suppress
from fnmatch import fnmatchcase

from jevtui.shell.scope import Disk
from jevtui.shell.task_files.recipes import Body, Task, listed, table_in

MAX_PACKAGES = 200
_YAML_ITEM = re.compile(r"""(?m)^ *- *["']?([^"'#\s]+)""")
_DEPTHS = ("*", "*/*", "*/*/*")


def read_package_scripts(text: str, task: Task) -> Body | None:
    scripts = table_in(json.loads(text), "scripts")
    # npm-run-all takes patterns.
    names = [name for name in scripts if name == task.name or fnmatchcase(name, task.name)]
    steps = [
        step
        for name in names
        for step in (
            scripts.get(f"pre{name}"),
            f"{scripts[name]} {shlex.join(task.arguments)}",
            scripts.get(f"post{name}"),
        )
    ]
    return Body(listed(steps)) if names else None


def package_folders(disk: Disk, folder: str, selectors: list[str]) -> list[str] | None:
    """The packages that may be selected in the monorepo around a folder, unless too many are."""
    root = folder
    while not (patterns := _workspace_patterns(disk, root)) and root != "/":
        root = posixpath.dirname(root)
    if not patterns:
        # With no list, pnpm takes every package below.
        root, patterns = folder, ["**"]
    names: dict[str, str] = {}
    for pattern in patterns:
        for spelling in dict.fromkeys(pattern.replace("**", depth) for depth in _DEPTHS):
            if (files := _manifests(disk, root, spelling)) is None:
                return None
            for file in files:
                path = posixpath.normpath(posixpath.join(root, file))
                names[posixpath.dirname(path)] = str(_manifest(disk, path).get("name"))
    chosen = [
        [
            path
            for path, name in names.items()
            if selector == name or path == posixpath.normpath(posixpath.join(folder, selector))
        ]
        for selector in selectors
    ]
    # A selector that is no plain name or path, such as `...web`, may take in any of them.
    folders = [path for paths in chosen for path in paths] if all(chosen) else list(names)
    return folders if len(folders) <= MAX_PACKAGES else None


def _manifests(disk: Disk, root: str, pattern: str) -> list[str] | None:
    first, _, rest = f"{pattern}/package.json".partition("/")
    found: list[str] = []
    for top in disk.glob(root, first) or []:
        if top != "node_modules":
            if (files := disk.glob(posixpath.join(root, top), rest)) is None:
                return None
            found += [f"{top}/{file}" for file in files if "node_modules/" not in file]
    return found


def _workspace_patterns(disk: Disk, root: str) -> list[str]:
    workspaces = _manifest(disk, posixpath.join(root, "package.json")).get("workspaces")
    patterns = listed(workspaces.get("packages") if isinstance(workspaces, dict) else workspaces)
    if (text := disk.read(posixpath.join(root, "pnpm-workspace.yaml"))) is not None:
        patterns += _YAML_ITEM.findall(text) or ["**"]
    return [pattern.strip("/") for pattern in patterns if not pattern.startswith("!")]


def _manifest(disk: Disk, path: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(disk.read(path) or ""), dict):
            return document
    return {}
