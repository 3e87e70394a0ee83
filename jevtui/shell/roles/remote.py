"""Arguments that reach a container, a cloud or another machine."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind, Operation

_BUCKET = re.compile(r"(?:s3|gs|az|r2)://")
_MOUNT_SOURCE = re.compile(r"(?:^|,)(?:source|src)=([^,]*)")


def elsewhere(call: Call, script: str) -> None:
    """A command for another machine. Its paths are not ours, but it may be plainly dangerous."""
    parts = call.shell.parts
    first = len(parts)
    call.subshell(script)
    for part in parts[first:]:
        if any(map(_is_grave, part.operations)):
            why = "runs a destructive command on another machine or in a container"
            call.does(Kind.DANGER, why, *call.part.name, *part.name)
        for operation in part.operations:
            if operation.kind is Kind.SECRET:
                call.does(Kind.SECRET, operation.why, *call.part.name, *operation.words)
    del parts[first:]


def _is_grave(operation: Operation) -> bool:
    is_scratch = posixpath.normpath(operation.path).startswith("/tmp/")
    is_loss = operation.kind is Kind.DELETE and not is_scratch
    return is_loss or operation.kind in (Kind.DANGER, Kind.CATASTROPHE)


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


def bucket_copy(call: Call, words: list[str]) -> None:
    """The words of a cloud's command line, up to a copy's source and destination."""
    start = next((i for i, word in enumerate(words) if word in ("cp", "copy")), 0) + 1
    for word in words[start:]:
        call.mentions(word)
    if any(map(_BUCKET.match, words[start + 1 :])):
        call.does(Kind.DANGER, "uploads to cloud storage", *call.part.name, words[start - 1])
