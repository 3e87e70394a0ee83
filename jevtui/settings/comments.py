"""Keeps a config's comments through an edit.

To tomlkit, the comment above a header ends the table before it. So it goes when that table goes,
and a key that is added to that table comes between it and its header.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

_COMMENT = re.compile(r"""(?:[^#"']|"(?:[^"\\]|\\.)*+"|'[^']*')*+(#.*)""")


def with_comments_kept(before: str, after: str) -> str:
    """`after` with the comments that it dropped, each on a line of its own. Lines end in LF."""
    old, new = before.split("\n"), after.split("\n")
    lost = Counter(_comments(old)) - Counter(_comments(new))
    lines: list[str] = []
    matcher = SequenceMatcher(a=old, b=new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        is_above_header = kind == "insert" and "".join(old[old_start:][:1]).startswith("[")
        at = _start_of_heading(lines) if is_above_header else len(lines)
        lines[at:at] = new[new_start:new_end]
        for comment in _comments(old[old_start:old_end]) if kind != "equal" else ():
            if lost[comment] > 0:
                lines.append(comment)
            lost[comment] -= 1
    return "\n".join(lines)


def _comments(lines: list[str]) -> list[str]:
    return [found[1] for found in map(_COMMENT.match, lines) if found]


def _start_of_heading(lines: list[str]) -> int:
    """Where the comments that end these lines begin. Those that open the file stay on top."""
    others = (n for n in reversed(range(len(lines))) if not lines[n].startswith("#"))
    return next(others, len(lines) - 1) + 1
