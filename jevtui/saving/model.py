"""What to save, and what has been saved."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from jevtui.errors import JevtuiError

AFTERMATH = "+during"


class CannotSave(JevtuiError):
    """The message is a clause that gives the cause, such as "the disk is full"."""


@contextmanager
def naming_the_cause() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotSave(f"{error.filename} cannot be read ({error.strerror})") from error


class Limits(NamedTuple):
    call_bytes: int = 500 * 2**20
    store_bytes: int = 2000 * 2**20
    days: float = 14


class Call(NamedTuple):
    session: str
    id: str
    project: str
    subject: str
    # For a subagent's call, the session that the person types in.
    root: str = ""

    @property
    def tree(self) -> str:
        return self.root or self.session

    @property
    def aftermath(self) -> "Call":
        """What changes are filed under while a command's processes outlive its call."""
        return self._replace(id=self.id + AFTERMATH, subject=f"during: {self.subject}")

    @property
    def is_aftermath(self) -> bool:
        return self.id.endswith(AFTERMATH)


class Rebuilt(Enum):
    """Whether a path's name says that a build or an install brings it back."""

    NO = auto()
    IF_IGNORED = auto()
    YES = auto()


class Repository(NamedTuple):
    """A work tree that a command may change in ways that only git can list."""

    root: str
    # The absolute paths that it is limited to, if any.
    within: tuple[str, ...] = ()
    # Words that may name a commit whose files it writes over untracked and ignored ones.
    revisions: tuple[str, ...] = ()
    changes_files: bool = True
    takes_untracked: bool = False
    takes_ignored: bool = False
    drops_refs: bool = False
    enters_submodules: bool = False
    # It may replace what is staged, though it changes no file.
    stages: bool = False

    @property
    def changes_index(self) -> bool:
        return self.changes_files or self.stages


class Scope(NamedTuple):
    """What a call may change. Paths are absolute, and a link at the end of one is not followed."""

    # A folder stands for all that is in it, and a missing path for whatever is made there.
    paths: tuple[str, ...] = ()
    # Of a folder here, only its existence and mode are saved.
    shallow: tuple[str, ...] = ()
    repositories: tuple[Repository, ...] = ()
    rebuilt: Callable[[str], Rebuilt] = lambda _path: Rebuilt.NO

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.shallow or self.repositories)


class Area(StrEnum):
    FILE = "file"
    REF = "ref"
    STASH = "stash"
    INDEX = "index"


class Item(NamedTuple):
    """A file, or something of git's: then `path` is the work tree and `name` says which."""

    path: str
    area: Area = Area.FILE
    name: str = ""


class State(StrEnum):
    ABSENT = "absent"
    FILE = "file"  # `data` is the digests of its pieces
    BLOB = "blob"  # a file that git has; `data` is its id, a space and the work tree
    LINK = "link"  # `data` is the target
    FOLDER = "folder"
    VALUE = "value"  # of a ref, a stash or an index entry, in `data`
    SKIPPED = "skipped"  # there, but not saved: build output, a socket, a huge new file


class Version(NamedTuple):
    state: State
    data: bytes = b""
    # Each is -1 where it is not known.
    mode: int = -1
    size: int = -1
    user: int = -1
    group: int = -1
    # When the inode last changed, if an equal time proves that the content is the same.
    stamp: int = -1


ABSENT = Version(State.ABSENT)


class Entry(NamedTuple):
    item: Item
    before: Version
    after: Version
    is_undone: bool = False


class Change(NamedTuple):
    """What one call, or one undo, changed."""

    id: int
    time: int
    call: Call
    entries: list[Entry]
    # Until the call is seen to end, `after` is what is on the disk now.
    is_finished: bool
    undoes: int | None = None
    # How many entries were not loaded.
    more: int = 0

    def has_run(self, waiting: Container[tuple[str, str]]) -> bool:
        """What differs while its call still waits for an answer is the person's own work."""
        return self.is_finished or (self.call.session, self.call.id) not in waiting

    @property
    def undoable(self) -> list[Entry]:
        return [
            entry
            for entry in self.entries
            if not entry.is_undone and entry.before.state is not State.SKIPPED
        ]
