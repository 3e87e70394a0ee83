"""Works out which files a text may show a part of."""

import io
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from functools import lru_cache
from glob import iglob
from itertools import islice

from jevtui.features.scrub.allowance import LOOKUP, UNBOUNDED, spend
from jevtui.git_folders import work_tree_of
from jevtui.protocol.messages import Exposure
from jevtui.secrets.file_values import SHORTEST_VALUE
from jevtui.secrets.names import has_wildcard, is_secret_path

MAX_NAMED_FILES, MAX_FOLDERS, MAX_OLD_VERSIONS = 2000, 2000, 200
MAX_FOLDERS_FOR_SECRET_FILES = 50_000
MAX_SCANNED_FILE_BYTES = 8_000_000
_GIT_SECONDS = 5
_UNSEARCHED = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", "target"})

# `path:`, `path:12:` and `path-12-`, after git's `HEAD:` too.
SEARCH_PREFIX = re.compile(
    r"(?:[\w.~^/-]+:(?=[^\s:]*[./][^\s:]*:))?([^:\n]{1,500}?)(?:-\d+-|:(?:\d+:)?)"
)
# It starts with a literal, and not `^`, which makes the search several times as quick.
_HEADING = re.compile(
    r"""\n(?:(?:---|\+\+\+) "?(?:[a-z]/)?([^\t\n"]+)|==> (.+) <==|  File "(.+)", line )"""
)
_LONG_LINE = re.compile(f".{{{SHORTEST_VALUE},}}")
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_WORD = re.compile(r"""[^\s"'`\\:;|&<>()=,#?]+""")
_QUOTED_OR_PATCHED = re.compile(r"""["']([^"'\n]+)["']|(?:File|Move to): ([^\n\\]+)""")
_MAY_DROP_NAMES = re.compile(
    r"\s-[a-zA-Z]*[hI]|--no-?filename|-exec|\b(?:xargs|cat|cut|g?sed|g?awk|perl|tr|jq|while)\b"
    r"|\|\s*[ef]?(?:grep|rg)\s[^|]*-[a-zA-Z]*o"
)
_FILE_AT_REVISION = re.compile(r"(?<![\w.~^/@{}:-])[\w.~^/@{}-]*:(?!//)([\w./-]+)")
_OLD_VERSIONS = re.compile(
    r"^index ([0-9a-f]{4,64})\.\.([0-9a-f]{4,64}).*\n"
    r"--- \"?(?:[a-z]/)?(.+)\n\+\+\+ \"?(?:[a-z]/)?(.+)",
    re.MULTILINE,
)


def shown_files(text: str, source: str, workspace: str, exposure: Exposure) -> Iterator[str]:
    """Those that the call names, those that the text names, and else all that it searched."""
    yield from files_matching(exposure.files + exposure.read)
    bases = tuple(dict.fromkeys([workspace, *bases_of(exposure), repository_of(workspace)]))
    named = [source, *_WORD.findall(source), *map("".join, _QUOTED_OR_PATCHED.findall(source))]
    yield from _existing(named, bases).values()

    text = COLOUR.sub("", text) if "\x1b" in text else text
    yield from _existing(map("".join, _HEADING.findall(f"\n{text}")), bases).values()
    # Only a search prefixes its lines. Anything else is worth a look at its start alone.
    looked_at = islice(_LONG_LINE.finditer(text), None if exposure.searched else 200)
    prefixes = {line[0]: SEARCH_PREFIX.match(line[0]) for line in looked_at}
    names = (prefix[1] for prefix in prefixes.values() if prefix)
    files = _existing((name for name in names if exposure.searched or "." in name), bases)
    yield from files.values()
    if exposure.searched and _MAY_DROP_NAMES.search(source):
        unnamed = {
            line for line, prefix in prefixes.items() if not prefix or prefix[1] not in files
        }
        # The agent has typed what `echo` prints, and `grep -l` prints the names alone.
        unnamed = {line for line in unnamed if line not in source}
        if unnamed - _existing(unnamed, bases).keys():
            yield from files_below(exposure.searched)


def bases_of(exposure: Exposure) -> list[str]:
    """The folders that a name in a search's output may be relative to."""
    folders = (*exposure.directories, *exposure.searched)
    return list(dict.fromkeys(base for each in folders for base in (each, os.path.dirname(each))))


def old_versions(text: str, source: str, workspace: str) -> Iterator[tuple[str, str]]:
    """The name and content, as git holds it, of each file in a diff or named as `REV:path`."""
    text = COLOUR.sub("", text) if "\x1b" in text else text
    diffs = _OLD_VERSIONS.finditer(text) if "\n+++ " in text else ()
    names = {
        version: name.strip('\t"')
        for diff in islice(diffs, MAX_OLD_VERSIONS // 2)
        for version, name in (diff.group(1, 3), diff.group(2, 4))
    }
    if "git " in source:
        names |= {named[0]: named[1] for named in _FILE_AT_REVISION.finditer(source)}
    if not names:
        return
    spend(UNBOUNDED)
    try:
        output = subprocess.run(
            ["git", "cat-file", "--batch"],
            input="\n".join(names).encode(),
            cwd=workspace,
            # A partial clone would otherwise fetch what it lacks, as its own config says.
            env=os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            capture_output=True,
            timeout=_GIT_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return
    answers = io.BytesIO(output)
    for name in names.values():
        # A version that git lacks, such as the working tree's, has a word in place of its size.
        if (size := answers.readline().rpartition(b" ")[2].strip()).isdigit():
            content = answers.read(int(size) + 1)
            yield name, content[:MAX_SCANNED_FILE_BYTES].decode(errors="replace")


def repository_of(workspace: str) -> str:
    return work_tree_of(workspace) or workspace


def is_file(path: str) -> bool:
    spend(LOOKUP)
    return os.path.isfile(path)


def files_matching(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        if is_file(pattern):
            yield pattern
        elif has_wildcard(pattern):
            spend(UNBOUNDED)
            paths = islice(iglob(pattern, include_hidden=True), MAX_NAMED_FILES)
            yield from filter(os.path.isfile, paths)


def files_below(roots: Iterable[str]) -> Iterator[str]:
    for folder, names in _listings(roots, MAX_FOLDERS):
        yield from (os.path.join(folder, name) for name in names)


def secret_files_below(roots: Iterable[str]) -> Iterator[str]:
    for folder, names in _listings(roots, MAX_FOLDERS_FOR_SECRET_FILES):
        yield from _secret_files_in(folder, tuple(names))


# Testing the names takes five times as long as listing them.
@lru_cache(maxsize=5000)
def _secret_files_in(folder: str, names: tuple[str, ...]) -> list[str]:
    return list(filter(is_secret_path, (os.path.join(folder, name) for name in names)))


def _listings(roots: Iterable[str], most_folders: int) -> Iterator[tuple[str, list[str]]]:
    for root in roots:
        spend(UNBOUNDED)
        for folder, children, names in islice(os.walk(root), most_folders):
            children[:] = [child for child in children if child not in _UNSEARCHED]
            yield folder, names


def _existing(names: Iterable[str], bases: tuple[str, ...]) -> dict[str, str]:
    paths = (
        (name, os.path.join(base, os.path.expanduser(name) if name[:2] == "~/" else name))
        for name in islice(dict.fromkeys(names), MAX_NAMED_FILES)
        for base in reversed(bases)
    )
    return {name: path for name, path in paths if is_file(path)}
