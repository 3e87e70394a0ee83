"""What the shell knows at one point of a command line."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from jevtui.shell.words import DOWNLOADED, UNKNOWN

MAX_DIRECTORIES = 6


class Disk(Protocol):
    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def read(self, path: str) -> str | None:
        """The text of a small regular file."""

    def glob(self, folder: str, pattern: str) -> list[str] | None:
        """The matches as the shell would spell them, or None if there are too many to look at."""


class Surroundings(NamedTuple):
    workspace: str
    home: str
    temp: str
    disk: Disk
    # The path of the shell that OpenCode is set to use; empty if it is set to none.
    shell: str = ""


class Scope(NamedTuple):
    # Every directory that the shell may be in: a `cd` can fail.
    directories: tuple[str, ...]
    variables: Mapping[str, str]

    def assign(self, name: str, value: str) -> "Scope":
        return Scope(self.directories, {**self.variables, name: value})


def either(first: Scope | None, second: Scope | None) -> Scope | None:
    """What holds whichever of two paths was taken. None is a path that cannot be taken."""
    if first is None or second is None or first is second:
        return first or second
    directories = tuple(dict.fromkeys(first.directories + second.directories))
    if len(directories) > MAX_DIRECTORIES:
        directories = (*directories[: MAX_DIRECTORIES - 1], UNKNOWN)
    # A variable set on one path alone may still have its value from the environment.
    variables = {
        name: _either_value(value, second.variables[name])
        for name, value in first.variables.items()
        if name in second.variables
    }
    return Scope(directories, variables)


def _either_value(first: str, second: str) -> str:
    if first == second:
        return first
    return DOWNLOADED if DOWNLOADED in first + second else UNKNOWN


class Outcome(NamedTuple):
    """The scope after a statement has succeeded or failed, and what it printed."""

    succeeded: Scope | None
    failed: Scope | None
    output: str = UNKNOWN

    @property
    def after(self) -> Scope | None:
        return either(self.succeeded, self.failed)
