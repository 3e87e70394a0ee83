"""Runs git without running anything that the repository configures."""

import os
import re
import subprocess
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cachetools import TTLCache

from jevtui.git_folders import common_folder, own_folder, work_tree_of
from jevtui.saving.model import CannotSave

# Only a git that hangs meets this. A slow one is waited for, so that load changes no verdict.
MAX_GIT_SECONDS = 60
# More paths than this are replaced by the folder that holds them all, to fit a command line.
_PATHS_NAMED = 200
# By work tree and the contents of its settings files. The machine's own file is not among them.
_KNOWN_SETTINGS: TTLCache[tuple[str, tuple[bytes, ...]], dict[str, str]] = TTLCache(100, 600)
_KNOWN_LOCK = threading.Lock()


class GitFailed(CannotSave):
    pass


class Unwatched(NamedTuple):
    assumed_unchanged: list[str]
    # Those that are checked out.
    submodules: list[str]


def by_work_tree(paths: Iterable[str]) -> dict[str | None, list[str]]:
    roots: dict[str, str | None] = {}
    groups: dict[str | None, list[str]] = {}
    for path in paths:
        if (folder := os.path.dirname(path)) not in roots:
            roots[folder] = work_tree_of(folder)
        groups.setdefault(roots[folder], []).append(path)
    return groups


def pathspecs(paths: Iterable[str]) -> list[str]:
    named = list(paths)
    return ["--", *(named if len(named) <= _PATHS_NAMED else [os.path.commonpath(named)])]


class Git:
    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def folder(self) -> str:
        return os.path.realpath(own_folder(self.root))

    @cached_property
    def common_folder(self) -> str:
        return os.path.realpath(common_folder(self.root))

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git is asked again only if a file that it takes them from has changed."""
        key = (self.root, self._settings_files())
        with _KNOWN_LOCK:
            if known := _KNOWN_SETTINGS.get(key):
                return dict(known)
        pairs = (each.partition("\n") for each in self.fields("config", "-z", "--list"))
        settings = {name: value for name, _, value in pairs}
        # Without the format, git has not read the repository's own file.
        is_whole = "core.repositoryformatversion" in settings and key[1] == self._settings_files()
        if is_whole and not any(name.startswith("include") for name in settings):
            with _KNOWN_LOCK:
                _KNOWN_SETTINGS[key] = dict(settings)
        return settings

    def _settings_files(self) -> tuple[bytes, ...]:
        """The contents of each but the machine's own."""
        home = os.path.expanduser("~")
        paths = (
            f"{self.common_folder}/config",
            f"{self.folder}/config.worktree",
            os.environ.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig",
            f"{os.environ.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config",
        )
        return tuple(map(_contents, paths))

    def status(self, *arguments: str) -> list[str]:
        """`git status` would run the repository's filters, so they are switched off."""
        filters = {
            key: "false" if key.endswith(".required") else ""
            for key in self.settings
            if key.startswith("filter.")
        }
        options = ("-z", "--porcelain=v2", "--no-renames", "--ignore-submodules=all")
        return _split(self.run("status", *options, *arguments, settings=filters))

    def assumed_unchanged(self, within: Iterable[str]) -> list[str]:
        """The files that `status` does not look at."""
        listing = b"\0" + self.run("ls-files", "-z", "-v", *pathspecs(within))
        return self._assumed_in(listing, rb"\0[a-zS] ([^\0]*)")

    def unwatched(self, within: Iterable[str]) -> Unwatched:
        """All that `status` does not look at. It costs more than the files alone."""
        listing = b"\0" + self.run("ls-files", "-z", "-v", "--stage", *pathspecs(within))
        names = re.findall(rb"\0. 160000 [^\t]*\t([^\0]*)", listing)
        paths = (f"{self.root}/{os.fsdecode(name)}" for name in names)
        return Unwatched(
            self._assumed_in(listing, rb"\0[a-zS] [^\t]*\t([^\0]*)"),
            [path for path in paths if os.path.lexists(f"{path}/.git")],
        )

    def _assumed_in(self, listing: bytes, pattern: bytes) -> list[str]:
        # Counting is far quicker than matching, and there are seldom any.
        if listing.count(b"\0H ") == listing.count(b"\0") - 1:
            return []
        paths = (f"{self.root}/{os.fsdecode(name)}" for name in re.findall(pattern, listing))
        return [path for path in paths if os.path.islink(path) or os.path.isfile(path)]

    def fields(self, *arguments: str, feed: str = "") -> list[str]:
        return _split(self.run(*arguments, feed=feed))

    def lines(self, *arguments: str, feed: str = "") -> list[str]:
        return os.fsdecode(self.run(*arguments, feed=feed)).split("\n")[:-1]

    def run(
        self,
        *arguments: str,
        feed: str = "",
        settings: Mapping[str, str] = {},
        variables: Mapping[str, str] = {},
    ) -> bytes:
        settings = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, **settings}
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
        }
        environment |= {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "",
            "GIT_CONFIG_COUNT": str(len(settings)),
            **variables,
        }
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            with _Process(
                ["git", "-C", self.root, f"--work-tree={self.root}", *arguments],
                env=environment,
                stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as process:
                try:
                    output, errors = process.communicate(os.fsencode(feed), MAX_GIT_SECONDS)
                except subprocess.TimeoutExpired as error:
                    process.kill()
                    raise GitFailed(f"git did not answer in {MAX_GIT_SECONDS} seconds") from error
        except OSError as error:
            raise GitFailed(f"git cannot be run ({error.strerror})") from error
        if process.returncode:
            complaint = errors.decode(errors="replace").strip().partition("\n")[0]
            raise GitFailed(f"git failed ({complaint or f'exit code {process.returncode}'})")
        return output


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Git is exiting once its pipes have closed, and a wait with a time limit would poll."""
        return super().wait()


def _contents(path: str) -> bytes:
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_bytes()
    return b""


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
