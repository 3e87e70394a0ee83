"""Redacts what came from a secret file, whether or not it looks like a secret."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import iglob
from itertools import islice

from jevtui.protocol.messages import Exposure
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import redact_values

_MARKER = "[REDACTED:secret-file]"
MAX_FILES, MAX_FILE_BYTES, MAX_FOLDERS = 100, 256 * 1024, 2000
# A shorter value, such as `true` or a port, is all over ordinary output.
SHORTEST_VALUE = 6

_UNSEARCHED = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", "target"})
# `path:`, `path:12:` and `path-12-`, after git's `HEAD:` too.
_PREFIX = re.compile(r"(?:[\w.~^/-]+:(?=[^\s:]*[./][^\s:]*:))?([^:\n]{1,500}?)(?:-\d+-|:(?:\d+:)?)")
_FOUND_SETTING = re.compile(
    r"^(([\w./~-]{1,500}?)(?::\d+:|-\d+-|:))((?:export )?\w++=.*)", re.MULTILINE
)
_SECTION = re.compile(r"==> (.+) <==|(/.+):")
_DIFF = re.compile(r"^--- (.+)\n\+\+\+ (.+)\n((?:(?!--- .+\n\+\+\+ )[-+ @\\].*\n?)+)", re.MULTILINE)
_HUNK_LINE = re.compile(r"^(@@.*?@@|[-+ ])(.+)", re.MULTILINE)
_NAME = re.compile(r"""^(?:export )?["']?[\w.-]+["']? ?[=:](?!=|$)""", re.MULTILINE)
_NUMBER = re.compile(r"^\s*\d+[: ]")
_ASSIGNMENT = re.compile(r"""[=:]\s*["']?(.*?)["']?,?\s*$""")


def redact_diffs(text: str) -> str:
    """A committed secret file shows in `git diff`, `show` and `log -p` without being named."""

    def redacted(diff: re.Match[str]) -> str:
        if not any(is_secret_path(name.partition("\t")[0].strip('"')) for name in diff.group(1, 2)):
            return diff[0]
        hunks = _HUNK_LINE.sub(lambda line: line[1] + redact_values(line[2]), diff[3])
        return diff[0].removesuffix(diff[3]) + hunks

    return _DIFF.sub(redacted, text) if "\n+++ " in text else text


def redact_found_settings(text: str) -> str:
    """`path/.env:NAME=value`, from a search of which nothing else is known."""

    def redacted(line: re.Match[str]) -> str:
        return line[1] + redact_values(line[3]) if is_secret_path(line[2]) else line[0]

    return _FOUND_SETTING.sub(redacted, text)


def redact_exposed(text: str, exposure: Exposure) -> str:
    if exposure.whole:
        return redact_values(text)
    if exposure.searched:
        text = "\n".join(_redact_found(text.split("\n"), exposure.searched))
    for line in sorted(_lines_of(exposure.files), key=len, reverse=True):
        value = found[1] if (found := _ASSIGNMENT.search(line)) else line
        text = text.replace(value, _MARKER) if len(value) >= SHORTEST_VALUE else text
        text = text.replace(line, redact_values(line)) if found else text
    return text


def _redact_found(lines: list[str], folders: tuple[str, ...]) -> Iterator[str]:
    """A search names a line's file before it, or above it, or (`grep -h`) not at all."""
    secret_lines: _SecretLines | None = None
    section = ""
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section = heading[heading.lastindex or 0]
            yield line
            continue
        prefix = None if section else _PREFIX.match(line)
        if section and is_secret_path(section):
            yield redact_values(line)
        elif prefix and _names_secret_file(prefix[1], folders):
            yield prefix[0] + redact_values(line[prefix.end() :])
        elif section or len(line) < SHORTEST_VALUE or (prefix and _is_file(prefix[1], folders)):
            yield line
        else:
            secret_lines = secret_lines or _SecretLines(_lines_of(_secret_files_in(folders)))
            yield secret_lines.redact(line)


class _SecretLines:
    """Knows them again in a line of output that names no file."""

    def __init__(self, lines: set[str]) -> None:
        # A bundle of certificates has thousands, too many to try on each line of an output.
        self._by_ending = defaultdict(list)
        for line in sorted(lines, key=len, reverse=True):
            self._by_ending[line[-SHORTEST_VALUE:]].append(line)
        self._text = "\n".join(lines)
        self._names = "\n".join(_NAME.findall(self._text))

    def redact(self, line: str) -> str:
        trimmed = line.rstrip()
        for secret in self._by_ending.get(trimmed[-SHORTEST_VALUE:], ()):
            # Whole, or after a context line's `path-`.
            if trimmed.endswith(secret) and len(secret) >= SHORTEST_VALUE:
                return line.replace(secret, redact_values(secret))
        # `grep -o` prints a piece, perhaps after a line's number or a count.
        piece = _NUMBER.sub("", trimmed).lstrip()
        if len(piece) >= SHORTEST_VALUE and piece in self._text and piece not in self._names:
            return line.replace(piece, _MARKER)
        return line


def _names_secret_file(name: str, folders: tuple[str, ...]) -> bool:
    # `token: 1` in a YAML file starts the same way.
    return is_secret_path(name) and ("/" in name or name[0] == "." or _is_file(name, folders))


def _is_file(name: str, folders: tuple[str, ...]) -> bool:
    bases = (base for folder in folders for base in (folder, os.path.dirname(folder)))
    return any(os.path.isfile(os.path.join(base, name)) for base in bases)


def _secret_files_in(folders: tuple[str, ...]) -> Iterator[str]:
    for root in folders:
        for folder, children, names in islice(os.walk(root), MAX_FOLDERS):
            children[:] = [child for child in children if child not in _UNSEARCHED]
            yield from filter(is_secret_path, (os.path.join(folder, name) for name in names))


def _lines_of(patterns: Iterable[str]) -> set[str]:
    lines: set[str] = set()
    paths = (
        path
        for pattern in patterns
        for path in ([pattern] if os.path.exists(pattern) else iglob(pattern, include_hidden=True))
    )
    for path in islice(filter(os.path.isfile, paths), MAX_FILES):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            lines.update(map(str.strip, file.readlines(MAX_FILE_BYTES)))
    return {line for line in lines if any(map(str.isalnum, line))}
