"""What a contained command did to the text of one file."""

import difflib
import os
from pathlib import Path

from jevtui.sandbox.changes import Action, Change

_LONGEST_DIFFED = 50_000


def diff_of(change: Change) -> str | None:
    """With no header. None unless both versions are short texts."""
    new = _text_of(change.source)
    old = _text_of(change.path) if change.action is Action.EDIT else ""
    if new is None or old is None:
        return None
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))
    return "\n".join(lines[2:])


def _text_of(path: str) -> str | None:
    try:
        if os.path.islink(path) or not os.path.isfile(path):
            return None
        is_short = os.path.getsize(path) <= _LONGEST_DIFFED
        return Path(path).read_text(encoding="utf-8") if is_short else None
    except (OSError, UnicodeDecodeError):
        return None
