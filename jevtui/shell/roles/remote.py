"""Arguments that reach a container, a cloud or another machine."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.naming import is_system_place
from jevtui.shell.operations import CHANGES, Kind, Operation
from jevtui.shell.roles import files
from jevtui.shell.roles.use import Use
from jevtui.shell.words import is_exact, path_on_a_host

_BUCKET = re.compile(r"(?:s3|gs|az|r2)://")
_HARMLESS_FIELDS = frozenset({".State", ".NetworkSettings", ".IPAddress", ".Name", ".Id", ".Image"})
_MOUNT_SOURCE = re.compile(r"(?:^|,)(?:source|src)=([^,]*)")


def elsewhere(call: Call, script: str, *, is_container: bool = False) -> None:
    """A command for another machine. Its paths are not ours, but it may be plainly dangerous."""
    parts = call.shell.parts
    first = len(parts)
    call.subshell(script)
    for part in parts[first:]:
        if any(map(_is_grave, part.operations)):
            why = "runs a destructive command on another machine or in a container"
            call.does(Kind.DANGER, why, *call.part.name, *part.name)
        for operation in part.operations:
            if not is_container and _changes_the_system(call, operation):
                why = "writes in a system folder of another machine"
                call.does(Kind.DANGER, why, *call.part.name, operation.path)
            if operation.kind is Kind.SECRET:
                call.does(Kind.SECRET, operation.why, *call.part.name, *operation.words)
    del parts[first:]


def _is_grave(operation: Operation) -> bool:
    is_scratch = posixpath.normpath(operation.path).startswith("/tmp/")
    is_loss = operation.kind is Kind.DELETE and not is_scratch
    return is_loss or operation.kind in (Kind.DANGER, Kind.CATASTROPHE)


def _changes_the_system(call: Call, operation: Operation) -> bool:
    # A relative path or `~` was filled in with this machine's folders.
    path = operation.path.removeprefix(f"{call.workspace}/").removeprefix(f"{call.home}/")
    return operation.kind in CHANGES and is_system_place(path)


def mount(call: Call, word: str) -> None:
    """`source:target:ro`, or `type=bind,source=…`. A source that is no path names a volume."""
    named = _MOUNT_SOURCE.search(word)
    source = named[1] if named else word.rpartition(":")[0].partition(":")[0]
    source = "~/" if source == "~" else source
    if not source or source[0].isalnum():
        return
    is_read_only = re.search(r"[:,](?:ro|readonly)(?:,|$|=true)", word)
    call.touches(Kind.READ if is_read_only else Kind.EDIT, source)
    folders = [posixpath.normpath(path).rstrip("/") + "/" for path in call.paths(source)]
    if f"{call.home}/".startswith(tuple(folders)):
        call.does(Kind.DANGER, "gives a container the whole home directory", word)


def bucket_copy(use: Use, words: list[str]) -> None:
    """The words of a cloud's command line, up to a copy's source and destination."""
    call = use.call
    start = next((i for i, word in enumerate(words) if word in ("cp", "copy")), 0) + 1
    for word in words[start:]:
        call.mentions(word)
    if any(map(_BUCKET.match, words[start + 1 :])) and not use.is_dry_run:
        call.does(Kind.DANGER, "uploads to cloud storage", *call.part.name, words[start - 1])


def copy(use: Use, words: list[str]) -> None:
    """The sources and destination of scp or rsync, each of which may be on another machine."""
    call = use.call
    *sources, destination = words
    for source in sources or words:
        if path_on_a_host(source) is None:
            call.touches(Kind.READ, source)
    if not sources or use.is_dry_run:
        return
    if (there := path_on_a_host(destination)) is not None:
        if is_system_place(there):
            why = "copies into a system folder of another machine"
            call.does(Kind.DANGER, why, *call.part.name, destination)
        return
    # To rsync, `src/` is what the folder holds.
    use.sources = [
        f"{each}." if each.endswith("/") else each.rpartition(":")[2] for each in sources
    ]
    files.put_in(use, [destination])
    is_local = all(is_exact(word) and path_on_a_host(word) is None for word in words)
    is_plain = all(name in ("-r", "-p", "-q", "-v") for name, _, _ in use.arguments.options)
    if use.name == "scp" and is_local and is_plain:
        call.part.operations = [
            each for each in call.part.operations if each.kind is not Kind.NETWORK
        ]


def inspected(use: Use, words: list[str]) -> None:
    """`docker inspect` prints a container's variables, unless its format picks something else."""
    template = use.arguments.value_of("-f", "--format") or ""
    fields = re.findall(r"(?<![\w)])[.$]\w*", template)
    if "{{" in template and fields and is_exact(template) and _HARMLESS_FIELDS.issuperset(fields):
        use.instead_of(Kind.SYSTEM, Kind.INSPECT, "looks at a container")
