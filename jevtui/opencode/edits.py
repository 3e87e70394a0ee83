"""Works out the diff of an edit that OpenCode 1 is about to make, which it does not tell."""

import os
import re
from pathlib import Path

MAX_FILE_BYTES = 20_000_000
_PATCH_HEAD = re.compile(
    r"(?:\A[\s\ufeff]*|\n)\*\*\* (Add File|Update File|Delete File|Move to):([^\n]*)"
)
# What JavaScript's `trim` removes, which is how OpenCode reads a name.
_BLANKS = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def patch_heads(patch: str) -> list[tuple[str, str]]:
    """Each file that a patch names, after what is done to it."""
    return [(verb, name.strip(_BLANKS)) for verb, name in _PATCH_HEAD.findall(patch)]


def content_of(path: str) -> str:
    """Empty for what is no ordinary file, or is too large."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        return ""
    return Path(path).read_bytes().decode(errors="replace")


def replaced(content: str, wanted: str) -> str:
    """What an edit replaces. OpenCode finds text that is not there by its first and last lines."""
    anchors = [line.strip(_BLANKS) for line in wanted.strip(_BLANKS).split("\n")]
    if wanted in content or len(anchors) < 3:
        return wanted
    lines = content.split("\n")
    stripped = [line.strip(_BLANKS) for line in lines]
    try:
        first = stripped.index(anchors[0])
        last = stripped.index(anchors[-1], first + 2)
    except ValueError:
        return wanted
    return "\n".join(lines[first : last + 1])


def diff(path: str, before: str, after: str) -> str:
    """One hunk, from the first line that differs to the last."""
    old, new = _lines(before), _lines(after)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    removed = "".join(f"-{line}\n" for line in old[start : len(old) - end])
    added = "".join(f"+{line}\n" for line in new[start : len(new) - end])
    return f"--- {path}\n+++ {path}\n@@\n{removed}{added}"


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    differing = (place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
