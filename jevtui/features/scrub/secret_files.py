"""Redacts what came from a secret file, whether or not it looks like a secret."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from jevtui.features.scrub.scanned_files import read_text
from jevtui.features.scrub.shown_files import (
    SEARCH_PREFIX,
    bases_of,
    files_matching,
    is_file,
    secret_files_below,
)
from jevtui.protocol.messages import Exposure
from jevtui.secrets.file_values import SHORTEST_VALUE
from jevtui.secrets.markers import MARKER, Mark
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import redact_values

_LABEL = "secret-file"
MAX_FILES, MAX_FILE_BYTES = 100, 256 * 1024

_FOUND_SETTING = re.compile(
    r"^(([\w./~-]{1,500}?)(?::\d+:|-\d+-|:))((?:export )?\w++=.*)", re.MULTILINE
)
_SECTION = re.compile(r"==> (.+) <==|(/.+):")
_GREP_SUMMARY = re.compile(r"Found \d+ matches(?: \(more matches available\))?|No \w+ found")
_DIFF = re.compile(r"^--- (.+)\n\+\+\+ (.+)\n((?:(?!--- .+\n\+\+\+ )[-+ @\\].*\n?)+)", re.MULTILINE)
_HUNK_LINE = re.compile(r"^(@@.*?@@|[-+ ])(.+)", re.MULTILINE)
_NAME = re.compile(r"""^(?:export )?["']?[\w.-]+["']? ?[=:](?!=|$)""", re.MULTILINE)
_NUMBER = re.compile(r"^\s*\d+[: ]")
_ASSIGNMENT = re.compile(r"""[=:]\s*+(?:(["'])(.+?)\1,?|(.*?),?)(?:\s+#.*)?$""")


def redact_diffs(text: str, mark: Mark) -> str:
    """A committed secret file shows in `git diff`, `show` and `log -p` without being named."""

    def redacted(diff: re.Match[str]) -> str:
        if not any(is_secret_path(name.partition("\t")[0].strip('"')) for name in diff.group(1, 2)):
            return diff[0]
        hunks = _HUNK_LINE.sub(lambda line: line[1] + redact_values(line[2], mark), diff[3])
        return diff[0].removesuffix(diff[3]) + hunks

    return _DIFF.sub(redacted, text) if "\n+++ " in text else text


def redact_found_settings(text: str, mark: Mark) -> str:
    """`path/.env:NAME=value`, from a search of which nothing else is known."""

    def redacted(line: re.Match[str]) -> str:
        return line[1] + redact_values(line[3], mark) if is_secret_path(line[2]) else line[0]

    return _FOUND_SETTING.sub(redacted, text)


def redact_exposed(text: str, exposure: Exposure, mark: Mark) -> str:
    if exposure.whole:
        return redact_values(text, mark)
    if exposure.searched:
        text = "\n".join(_redact_found(text.split("\n"), exposure, mark))
    for line in sorted(_lines_of(files_matching(exposure.files)), key=len, reverse=True):
        value = found[2] or found[3] if (found := _ASSIGNMENT.search(line)) else line
        if len(value) >= SHORTEST_VALUE and value in text:
            text = _replace_outside_markers(text, value, mark(_LABEL, value))
        text = text.replace(line, redact_values(line, mark)) if found else text
    return text


def _replace_outside_markers(text: str, value: str, marker: str) -> str:
    either = re.compile(f"{MARKER.pattern}|{re.escape(value)}")
    return either.sub(lambda found: found[0] if found[1] else marker, text)


def _redact_found(lines: list[str], exposure: Exposure, mark: Mark) -> Iterator[str]:
    """A search names a line's file before it, or above it, or (`grep -h`) not at all."""
    secret_lines: _SecretLines | None = None
    section, bases = "", bases_of(exposure)
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section = heading[heading.lastindex or 0]
            yield line
            continue
        prefix = None if section else SEARCH_PREFIX.match(line)
        if section and is_secret_path(section):
            yield redact_values(line, mark)
        elif prefix and _names_secret_file(prefix[1], bases):
            yield prefix[0] + redact_values(line[prefix.end() :], mark)
        elif section or _is_harmless(line, prefix[1] if prefix else line, bases):
            yield line
        else:
            secret_files = secret_files_below(exposure.searched)
            secret_lines = secret_lines or _SecretLines(_lines_of(secret_files))
            yield secret_lines.redact(line, mark)


class _SecretLines:
    """Knows them again in a line of output that names no file."""

    def __init__(self, lines: set[str]) -> None:
        # A bundle of certificates has thousands, too many to try on each line of an output.
        self._by_ending = defaultdict(list)
        for line in sorted(lines, key=len, reverse=True):
            self._by_ending[line[-SHORTEST_VALUE:]].append(line)
        self._text = "\n".join(lines)
        self._names = "\n".join(_NAME.findall(self._text))

    def redact(self, line: str, mark: Mark) -> str:
        trimmed = line.rstrip()
        for secret in self._by_ending.get(trimmed[-SHORTEST_VALUE:], ()):
            # Whole, or after a context line's `path-`.
            if trimmed.endswith(secret) and len(secret) >= SHORTEST_VALUE:
                return line.replace(secret, redact_values(secret, mark))
        # `grep -o` prints a piece, perhaps after a line's number or a count.
        piece = _NUMBER.sub("", trimmed).lstrip()
        if len(piece) >= SHORTEST_VALUE and piece in self._text and piece not in self._names:
            return line.replace(piece, mark(_LABEL, piece))
        return line


def _is_harmless(line: str, name: str, bases: list[str]) -> bool:
    """Whether it is from an ordinary file, or only names one as `grep -l` does, or from none."""
    if len(line) < SHORTEST_VALUE or _GREP_SUMMARY.fullmatch(line):
        return True
    return _is_searched_file(name, bases)


def _names_secret_file(name: str, bases: list[str]) -> bool:
    # `token: 1` in a YAML file starts the same way.
    return is_secret_path(name) and (
        "/" in name or name[0] == "." or _is_searched_file(name, bases)
    )


def _is_searched_file(name: str, bases: list[str]) -> bool:
    return any(is_file(os.path.join(base, name)) for base in bases)


def _lines_of(paths: Iterable[str]) -> set[str]:
    texts = map(read_text, islice(paths, MAX_FILES))
    lines = {line.strip() for text in texts for line in text[:MAX_FILE_BYTES].splitlines()}
    return {line for line in lines if any(map(str.isalnum, line))}
