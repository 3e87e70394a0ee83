"""Turns the markers in an edit back into the values of the file that it edits.

Nothing is stored: a marker's tag is worked out afresh for each value that the file holds now.
"""

import os
import re
from collections.abc import Iterator

from jevtui.errors import JevtuiError
from jevtui.features.scrub.scanned_files import read_text, scanned_files
from jevtui.secrets.file_values import by_line
from jevtui.secrets.markers import MARKER, Tagger, tagged_markers
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import find_values, redact_values

_PATCHED_FILE = re.compile(r"^[ \t]*\*\*\* (?:Add|Update|Delete) File:(.*)$", re.MULTILINE)


def misplaced(marker: str) -> str:
    """Why a marker may not be used there, and what the agent can do instead."""
    return (
        f"`{marker}` stands for a secret that is hidden from you. It becomes the value again only "
        "when an edit, write or patch tool puts it back in the file that it came from, so "
        "read the file again and copy its marker exactly. Anywhere else, load the value at run "
        "time, copy the file with `cp`, or ask the user to put the value there. If you have just "
        "removed it from its file, put it back first, or it is lost. To mention a "
        "marker in prose, leave out its last hyphen and the letters after it."
    )


class Restorer:
    def __init__(self, tagger: Tagger, workspace: str) -> None:
        self._tagger, self._workspace = tagger, workspace

    def in_file(self, path: str, text: str) -> str:
        """Raises if a marker stands for no value of that file."""
        if not any(marker[2] for marker in MARKER.finditer(text)):
            return text
        path = self._absolute(path)
        content = read_text(path)
        values: dict[str, set[str]] = {}
        for value in set(self._values(path, content)):
            values.setdefault(self._tagger.tag(value), set()).add(value)

        def restored(marker: re.Match[str]) -> str:
            # A file may mention a marker, as a manual does.
            if not marker[2] or marker[0] in content:
                return marker[0]
            if len(candidates := values.get(marker[2], ())) != 1:
                raise JevtuiError(misplaced(marker[0]))
            return next(iter(candidates))

        return MARKER.sub(restored, text)

    def in_patch(self, patch: str) -> str:
        headings = list(_PATCHED_FILE.finditer(patch))
        edges = [0, *(heading.start() for heading in headings), len(patch)]
        paths = ["", *(heading[1].strip() for heading in headings)]
        restored = []
        for path, start, stop in zip(paths, edges, edges[1:], strict=False):
            restored.append(self.in_file(path, section := patch[start:stop]))
            old, new = ("".join(re.findall(rf"(?m)^[{sign}].*", section)) for sign in "-+")
            self.keep_removed(path, old, new)
        return "".join(restored)

    def keep_removed(self, path: str, old: str, new: str) -> None:
        """An agent often moves a line with two edits, and between them the file lacks the value."""
        if removed := [marker for marker in tagged_markers(old) if marker not in new]:
            values = self.in_file(path, "\n".join(removed)).split("\n")
            scanned_files.keep_removed(self._absolute(path), set(values) - set(removed))

    def _absolute(self, path: str) -> str:
        return os.path.join(self._workspace, os.path.expanduser(path))

    def _values(self, path: str, content: str) -> Iterator[str]:
        """All that any view of the file may have hidden."""
        # The scan also remembers them, so they stay hidden wherever in the file they are put.
        for file in scanned_files.values_in([path], self._workspace):
            yield from file.labels
            yield from file.dummies
        if is_secret_path(os.path.realpath(path)) or is_secret_path(path):
            hidden: list[str] = []

            def collect(_label: str, value: str) -> str:
                hidden.append(value)
                return ""

            # A search shows lines singly, and so reads a long value's lines in another way.
            for text in content, *content.splitlines():
                redact_values(text, collect)
            yield from hidden
        for start, stop, _ in by_line(content, find_values(content)):
            yield content[start:stop]
