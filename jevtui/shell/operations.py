"""What a command line would do, part by part."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    # Done to `path`.
    LIST = "list"  # sees names and sizes, but no contents
    READ = "read"
    SEARCH = "search"
    MENTION = "mention"  # hands the path to a program that may do anything with it
    EDIT = "edit"  # creates, appends or changes in place
    WRITE = "write"  # replaces whatever was there
    MOVE = "move"  # to another name in the workspace
    DELETE = "delete"
    DISCARD = "discard"  # drops uncommitted changes
    # Done in `path`.
    TASK = "task"  # tests, builds, lints or formats, which runs the project's code
    GIT = "git"  # changes the local repository in a way that can be undone
    SERVE = "serve"  # starts the project's own server
    # Done by the lock file at `path`. `words` has the patterns of the files that steer it.
    INSTALL = "install"
    # Described by `why`.
    FORGE = "forge"  # a read-only query of the project's forge or remotes
    INSPECT = "inspect"  # looks at this machine's processes, ports, containers or local servers
    NETWORK = "network"
    SYSTEM = "system"  # works with a service, a container, a terminal or git's own files
    BACKGROUND = "background"  # outlives its command line; harmless in itself
    RUN = "run"  # the file at `path`, if it has one
    INLINE = "inline"  # runs code that is in the command line or on its input
    KILL = "kill"  # `words` is a process id, or "port" or "name" and what to look for
    UNKNOWN = "unknown"
    UNLISTED = "unlisted"  # an option that the table does not have
    UNPARSED = "unparsed"
    SECRET = "secret"
    DANGER = "danger"
    CATASTROPHE = "catastrophe"
    LIMIT = "limit"


CHANGES = frozenset({Kind.EDIT, Kind.WRITE, Kind.MOVE, Kind.DELETE, Kind.DISCARD})
# These are known to need more than the project's files, so they cannot work in a sandbox.
NEEDS_THE_MACHINE = frozenset(
    {Kind.GIT, Kind.SERVE, Kind.FORGE, Kind.INSPECT, Kind.NETWORK, Kind.SYSTEM}
    | {Kind.BACKGROUND, Kind.KILL, Kind.INSTALL}
)


class Operation(NamedTuple):
    kind: Kind
    # Absolute, but with `..`, links, wildcards and the marks of `words` still in it.
    path: str = ""
    why: str = ""
    recursive: bool = False
    # What a rule must spell out to lift a gate on this operation.
    words: tuple[str, ...] = ()
    # From a redirect, variable or prefix: beside the command, so no rule for it covers this.
    beside: bool = False


@dataclass(eq=False, slots=True)
class Part:
    """One simple command, or a piece of syntax that has operations of its own."""

    text: str
    # Byte offsets in the command line. A nested part has those of the part around it.
    span: tuple[int, int]
    # The wrapper, shell or task that runs this part.
    parent: "Part | None" = None
    prefix: str = ""
    argv: list[str] = field(default_factory=list)
    # The program and its subcommands, then what follows them: `git -C x push -f` is
    # ("git", "push") and ["-f"].
    name: tuple[str, ...] = ()
    arguments: list[str] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    # Every folder that it may work in, once options such as `-C` are applied.
    directories: tuple[str, ...] = ()
    # The scripts of the tasks that it runs, as their files have them.
    bodies: tuple[str, ...] = ()
