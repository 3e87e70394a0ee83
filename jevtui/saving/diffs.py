"""One file of a change, as a unified diff."""

import os
import stat
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.saving.contents import PIECE_BYTES, blob_of, pieces_of
from jevtui.saving.database import Database
from jevtui.saving.git import Git
from jevtui.saving.model import Change, Entry, State, Version
from jevtui.text import file_size

# difflib takes quadratic time at worst, so a longer stretch is shown as replaced whole.
_LINES_COMPARED = 3000
_CONTEXT = 3


class _NoText(JevtuiError):
    pass


def diff_of(database: Database, change: Change, entry: Entry) -> str:
    (path, _, _), before, after, _ = entry
    notes = []
    if before.state is after.state is not State.BLOB and before.mode != after.mode:
        notes.append(f"Its mode went from {before.mode:o} to {after.mode:o}.")
    try:
        old = _lines(database, before, None)
        new = _lines(database, after, None if change.is_finished else path)
    except _NoText as reason:
        return "\n".join([*notes, str(reason)])
    except (JevtuiError, OSError):
        return "\n".join([*notes, "The new text was not kept."])
    return "\n".join([*notes, *_hunks(old, new)])


def _lines(database: Database, version: Version, on_disk: str | None) -> list[str]:
    if version.state is State.LINK:
        return [f"a link to {os.fsdecode(version.data)}"]
    if version.state is State.SKIPPED:
        raise _NoText("It was not saved: it is build output, very large, or no ordinary file.")
    if version.state is State.BLOB:
        blob, root = blob_of(version)
        size = int(Git(root).run("cat-file", "-s", blob))
        content = Git(root).run("cat-file", "blob", blob) if size <= PIECE_BYTES else None
    elif version.state is not State.FILE:
        return []
    elif (size := version.size) > PIECE_BYTES:
        content = None
    elif on_disk and stat.S_ISREG(os.lstat(on_disk).st_mode):
        content = Path(on_disk).read_bytes()
    else:
        content = b"".join(pieces_of(database, version))
    if content is None or b"\0" in content:
        kind = "too large to compare" if content is None else "not text"
        raise _NoText(f"It is {kind} ({file_size(size)}).")
    return content.decode(errors="replace").splitlines()


def _hunks(old: list[str], new: list[str]) -> list[str]:
    start = max(0, _shared(old, new) - _CONTEXT)
    old, new = old[start:], new[start:]
    end = max(0, _shared(old[::-1], new[::-1]) - 2 * _CONTEXT)
    old, new = old[: len(old) - end], new[: len(new) - end]
    if min(len(old), len(new)) > _LINES_COMPARED:
        return [f"@@ line {start + 1}", *(f"-{x}" for x in old), *(f"+{x}" for x in new)]
    return [
        f"@@ line {start + max(1, int(line.split()[2].partition(',')[0]))}"
        if line.startswith("@@")
        else line
        for line in islice(unified_diff(old, new, lineterm="", n=_CONTEXT), 2, None)
    ]


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))
