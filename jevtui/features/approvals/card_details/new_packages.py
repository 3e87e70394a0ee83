"""The packages that an install brings in and the project does not have yet.

The agent may have just edited the manifest, so the project has what its last commit lists.
"""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from jevtui.features.approvals.card_details.install_commands import (
    GO,
    NODE,
    PYTHON,
    Install,
    install_of,
)
from jevtui.features.approvals.card_details.manifests import Packages, normal_name, packages_in
from jevtui.features.approvals.card_details.readable import read_start, why_withheld
from jevtui.features.approvals.facts import Facts
from jevtui.git_folders import work_tree_of
from jevtui.protocol.evidence import Evidence
from jevtui.saving.git import Git, GitFailed
from jevtui.shell.operations import CHANGES, Part
from jevtui.shell.words import is_exact, shown
from jevtui.text import counted

MAX_LISTED_INSTALLS = 5
MAX_MANIFESTS = 50
MAX_MANIFEST_BYTES = 20_000_000
_INCLUDE = re.compile(r"(?:-r|--requirement)[= ]*(\S+)")


def install_evidence(facts: Facts) -> Iterator[Evidence]:
    installs = [(part, install) for part in facts.parts if (install := install_of(part))]
    for part, install in installs[:MAX_LISTED_INSTALLS]:
        # After `cd a;` it runs in one of two folders, and the deeper one is the likelier.
        folder = max(part.directories or [facts.places.workspace], key=len)
        if is_exact(folder) and not install.is_global:
            yield _Comparison(facts, part, install, os.path.realpath(folder)).evidence()
        elif install.named:
            where = "outside the project" if install.is_global else "in a folder not yet known"
            title = f"Installs {counted(len(install.named), 'package')} {where}"
            lines = tuple(shown(each.text) for each in install.named)
            yield Evidence(kind="install", title=title, lines=lines)
    if rest := installs[MAX_LISTED_INSTALLS:]:
        yield Evidence(kind="install", title=f"{counted(len(rest), 'more install')} not shown")


class _Comparison:
    def __init__(self, facts: Facts, part: Part, install: Install, folder: str) -> None:
        self._facts, self._part, self._install, self._folder = facts, part, install, folder
        root = work_tree_of(folder)
        self._git = Git(root) if root else None
        top = Path(root or facts.places.root)
        above = [each for each in Path(folder).parents if each.is_relative_to(top)]
        self._folders = [folder, *map(str, above)]
        self._known: Packages = {}
        self._wanted: Packages = {}
        self._compared: list[str] = []
        self._remarks: list[str] = []

    def evidence(self) -> Evidence:
        install = self._install
        for path in self._found(*install.ecosystem.locks):
            is_lock = not path.endswith(".txt")
            self._read(path, is_wanted=install.follows_manifest and is_lock, is_lock=is_lock)
        manifests = self._manifests()
        for path in manifests[:MAX_MANIFESTS]:
            self._read(path, is_wanted=install.follows_manifest)
        if len(manifests) > MAX_MANIFESTS:
            self._remarks.append("More manifests were not read.")
        self._read_requirement_files()
        new = [shown(each.text) for each in install.named if not self._has(each.name)]
        had = [shown(each.text) for each in install.named if self._has(each.name)]
        changed = []
        for name, spec in self._wanted.items():
            if not self._has(name):
                new.append(f"{name} {spec}".strip())
            elif spec and (before := self._known.get(name)) and before != spec:
                changed.append(f"Changed: {name} {before} → {spec}")
        title = f"Installs {counted(len(new), 'new package')}" if new else "No new package"
        if self._remarks:
            title += " as far as can be told"
        compared = ", ".join(dict.fromkeys([*self._compared, *self._environments]))
        title += (
            f", compared with {compared}" if compared else ", with nothing here to compare with"
        )
        lines = [*new, *changed, *([f"Not new: {', '.join(had)}"] if had else []), *self._remarks]
        return Evidence(kind="install", title=title, lines=tuple(dict.fromkeys(lines)))

    def _found(self, *names: str) -> list[str]:
        paths = (f"{folder}/{name}" for folder in self._folders for name in names)
        return list(filter(os.path.isfile, paths))

    def _manifests(self) -> list[str]:
        """Those here and above, and in a monorepo every other that has changed."""
        name = self._install.ecosystem.manifest
        paths = self._found(name)
        if self._git and paths and self._install.follows_manifest:
            with suppress(GitFailed):
                top = os.path.dirname(paths[-1])
                for line in self._git.status("--untracked-files=all", "--", top):
                    path = line.split(" ", {"1": 8, "u": 10}.get(line[0], 1))[-1]
                    if os.path.basename(path) == name and "node_modules/" not in path:
                        paths.append(f"{self._git.root}/{path}")
        return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]

    def _read_requirement_files(self) -> None:
        paths = [os.path.join(self._folder, name) for name in self._install.files]
        for count, path in enumerate(paths):
            if count == MAX_MANIFESTS:
                self._remarks.append("More requirement files were not read.")
                return
            for entry in self._read(path, is_wanted=True):
                if include := _INCLUDE.fullmatch(entry):
                    del self._wanted[entry]
                    other = os.path.normpath(os.path.join(os.path.dirname(path), include[1]))
                    if other not in paths:
                        paths.append(other)

    def _read(self, path: str, *, is_wanted: bool, is_lock: bool = False) -> Packages:
        place, name = self._facts.places.locate(path), os.path.basename(path)
        why = why_withheld(place, self._facts)
        content = None if why else read_start(place.path, MAX_MANIFEST_BYTES + 1)
        if is_wanted and self._is_changed_first(place.path):
            self._remarks.append(f"This command changes {place.name} first.")
        try:
            if content is None or len(content) > MAX_MANIFEST_BYTES:
                raise ValueError(path)
            now = packages_in(name, content.decode("utf-8-sig"))
        except ValueError:
            self._remarks.append(f"{place.name} was not read{f': {why}' if why else ''}.")
            return {}
        before = self._committed(place.path, name)
        # With no commit to go by, a lock file is the record of the last install.
        if before is None and (is_lock or not (self._git or is_wanted)):
            before = now
        if before is not None:
            self._known = before | {
                key: spec or before.get(key, "") for key, spec in self._known.items()
            }
            self._compared.append(name)
        if is_wanted:
            self._wanted |= {key: spec or self._wanted.get(key, "") for key, spec in now.items()}
            # Another package of a monorepo may ask for another version.
            self._known |= {key: spec for key, spec in (before or {}).items() if spec}
        return now

    def _committed(self, path: str, name: str) -> Packages | None:
        if self._git:
            with suppress(GitFailed, ValueError):
                stored = f"HEAD:{os.path.relpath(path, self._git.root)}"
                text = self._git.run("cat-file", "blob", stored).decode("utf-8-sig")
                return packages_in(name, text)
        return None

    def _is_changed_first(self, path: str) -> bool:
        parts = self._facts.parts
        earlier = set(parts[: parts.index(self._part)])
        return any(
            finding.part in earlier and finding.operation.kind in CHANGES
            for finding in self._facts.findings
            if finding.place and finding.place.path == path
        )

    def _has(self, name: str) -> bool:
        if self._install.ecosystem is GO:
            # A package's path starts with its module's.
            return any(str(each) in self._known for each in (Path(name), *Path(name).parents))
        return name in self._known or any(name in each for each in self._environments.values())

    @cached_property
    def _environments(self) -> dict[str, set[str]]:
        """What is installed, by the name of its folder."""
        found: dict[str, set[str]] = {}
        if self._install.ecosystem is NODE:
            for modules in (f"{folder}/node_modules" for folder in self._folders):
                if names := glob.glob("*", root_dir=modules) + glob.glob("@*/*", root_dir=modules):
                    found.setdefault("node_modules", set()).update(names)
        elif self._install.ecosystem is PYTHON:
            for environment in self._python_environments():
                if records := glob.glob("lib/*/site-packages/*.dist-info", root_dir=environment):
                    names = [os.path.basename(record).partition("-")[0] for record in records]
                    return {os.path.basename(environment): set(map(normal_name, names))}
        return found

    def _python_environments(self) -> list[str]:
        """The one whose pip or python is named or activated, or else the project's."""
        programs = [each.argv[0] for each in (self._part, self._part.parent) if each and each.argv]
        programs += [w for p in self._facts.parts for w in p.arguments if w.endswith("/activate")]
        named = [
            os.path.normpath(os.path.join(self._folder, program, "../.."))
            for program in programs
            if "/" in program and is_exact(program)
        ]
        return named or [f"{each}/{name}" for each in self._folders for name in (".venv", "venv")]
