"""What a contained command can see, in terms that any back end can carry out."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from jevtui.errors import JevtuiError


class Access(Enum):
    READ = auto()
    WRITE = auto()
    # Writes succeed, and are forgotten when the command ends.
    THROWAWAY = auto()
    # Writes go to the run's `upper` folder.
    COPY_ON_WRITE = auto()
    # A read-only folder that holds nothing but the mounts below it.
    EMPTY = auto()
    # A symbolic link to `source`.
    LINK = auto()


class Mount(NamedTuple):
    path: str
    access: Access
    source: str = ""


@dataclass(frozen=True)
class View:
    """Whatever is not mounted does not exist. Of two mounts on one path, the later one shows."""

    mounts: list[Mount]
    environment: dict[str, str]


class Backend(Protocol):
    """The seam for other systems. A run's folder is the back end's to keep files in."""

    def identity(self) -> object:
        """Changes when the installed program does. Raises `CannotContain` if none will do."""

    def write_launcher(self, run: Path, shell: str) -> tuple[Path, int]:
        """A program that takes the shell's arguments, works once, and never runs them bare.

        It waits until the descriptor is closed, and then fails unless its view has been written.
        """

    def write_view(self, run: Path, view: View) -> None: ...

    def has_started(self, run: Path) -> bool: ...

    def hold(self, run: Path) -> int | None:
        """A descriptor that puts off the sandbox's slow teardown until it is closed."""

    def is_running(self, run: Path) -> bool:
        """Whether any process of the command is alive."""

    def ran_to_its_end(self, run: Path) -> bool:
        """False if the command was killed, or the sandbox could not be set up."""


class CannotContain(JevtuiError):
    """Its text is a sentence for the person: the cause, and the cure if there is one."""
