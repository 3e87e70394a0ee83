"""Turns the markers in an edit back into the values of the file that it edits.

Nothing is stored: a marker's tag is worked out afresh for each value that the file holds now.
"""

import os
import re
from collections.abc import Iterator

from jevtui.errors import JevtuiError
from jevtui.features.scrub.scanned_files import ScannedFiles, read_text
from jevtui.secrets.file_values import by_line
from jevtui.secrets.markers import MARKER, Tagger
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import find_values, redact_values

_PATCHED_FILE = re.compile(r"^[ \t]*\*\*\* (?:Add|Update|Delete) File:(.*)$", re.MULTILINE)


def misplaced(marker: str) -> str:
    """Why a marker may not be used there, and what the agent can do instead."""
    return (
        f"`{marker}` stands for a secret that is hidden from you. It becomes the value again only "
        "when an edit, write or patch tool puts it back in a file that still holds that value, so "
        "read the file again and copy its marker exactly. Anywhere else, load the value at run "
        "time, copy the file with `cp`, or ask the user to put the value there. To mention a "
        "marker in prose, leave out its last hyphen and the letters after it."
    )


class Restorer:
    def __init__(self, tagger: Tagger, files: ScannedFiles, workspace: str) -> None:
        self._tagger, self._files, self._workspace = tagger, files, workspace

    def in_file(self, path: str, text: str) -> str:
        """Raises if a marker stands for no value of that file."""
        if not any(marker[2] for marker in MARKER.finditer(text)):
            return text
        path = os.path.join(self._workspace, os.path.expanduser(path))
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
        return "".join(
            self.in_file(path, patch[start:stop])
            for path, start, stop in zip(paths, edges, edges[1:], strict=False)
        )

    def _values(self, path: str, content: str) -> Iterator[str]:
        """All that any view of the file may have hidden."""
        # The scan also remembers them, so they stay hidden wherever in the file they are put.
        for file in self._files.values_in([path], self._workspace):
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
