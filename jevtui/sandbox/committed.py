"""Finds the objects in a git repository that hold a version of a secret file."""

import hashlib
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from jevtui import __version__
from jevtui.files import replace_whole
from jevtui.projects import is_within
from jevtui.sandbox import hiding
from jevtui.sandbox.folders import name_for, resolved
from jevtui.saving.git import Git, GitFailed
from jevtui.secrets.names import is_secret_path

_COMMITS_AT_ONCE = 2_000
_LONGEST_HASHED = 10_000_000
_NEW_FILES = ("-z", "--raw", "--no-renames", "--diff-filter=d")
_OF_EACH_COMMIT = ("--stdin", "-r", "-c", "--root", "--no-commit-id")
_INDEX_ENTRY = re.compile(r"(?:^|\0)100\d+ (\w+) \d\t([^\0]+)")


class Repository(NamedTuple):
    # Where the objects are, and where this work tree's index is.
    common_folder: str
    own_folder: str
    work_tree: str

    @property
    def objects(self) -> str:
        return resolved(f"{self.common_folder}/objects")

    def git(self, *arguments: str, feed: Iterable[str] = (), **variables: str) -> bytes:
        variables |= {"GIT_DIR": self.own_folder, "GIT_NO_REPLACE_OBJECTS": "1"}
        lines = "".join(f"{line}\n" for line in feed)
        return Git(self.own_folder).run(*arguments, feed=lines, variables=variables)

    def words(self, *arguments: str, feed: Iterable[str] = ()) -> list[str]:
        return self.git(*arguments, feed=feed).decode().split()

    def hash_name(self) -> str:
        return self.words("rev-parse", "--show-object-format")[0]

    def staged(self) -> list[tuple[str, str]]:
        """The id and the name of each file in the index."""
        return _INDEX_ENTRY.findall(os.fsdecode(self.git("ls-files", "-z", "--stage")))


class Blob(NamedTuple):
    id: str
    name: str


class Secrecy(NamedTuple):
    """What is secret, besides the files whose names say so."""

    # The files that the view hides.
    hidden: frozenset[str]
    # The secret files and folders that the person has opened to contained commands.
    opened: tuple[str, ...]
    is_withheld: hiding.Withheld | None


class _Progress(BaseModel):
    """What earlier searches found, so that each commit is read once."""

    format: Literal[1] = 1
    tips: list[str] = []
    # Each blob's id, and its name in hexadecimal, since that need not be UTF-8.
    found: set[tuple[str, str]] = set()


def secret_blobs(repository: Repository, secrecy: Secrecy, notes: Path) -> set[str]:
    root, algorithm = repository.work_tree, repository.hash_name()

    @cache
    def is_secret(name: str) -> bool:
        path, is_withheld = f"{root}/{name}", secrecy.is_withheld
        is_named = is_secret_path(name) or path in secrecy.hidden
        return is_named or bool(is_withheld and is_withheld(path))

    file = notes / _progress_name(repository, secrecy)
    progress = _Progress()
    with suppress(OSError, ValueError):
        progress = _Progress.model_validate_json(file.read_bytes())
    fetched = re.findall(r"(?m)^\w+(?=\t)", _text_of(f"{repository.own_folder}/FETCH_HEAD"))
    named = ("--no-walk=unsorted", "--ignore-missing", "--all", "--reflog", "--stdin")
    tips = repository.words("rev-list", *named, feed=fetched)
    staged = repository.staged()
    added = chain(_committed(repository, tips, progress.tips), _uncommitted(repository, algorithm))
    new = {blob for blob in added if is_secret(blob.name)}
    new.update(Blob(id, name) for id, name in staged if f"{root}/{name}" in secrecy.hidden)
    # A file that was staged once, and never committed, left an object with no name.
    new.update(_as_blobs(secrecy.hidden, root, algorithm))
    new -= _settings_without_logins(repository, new)
    progress.tips = tips
    progress.found |= {(blob.id, os.fsencode(blob.name).hex()) for blob in new}
    replace_whole(file, progress.model_dump_json())

    def is_opened(name: str) -> bool:
        return any(is_within(f"{root}/{name}", each) for each in secrecy.opened)

    found = (Blob(id, os.fsdecode(bytes.fromhex(name))) for id, name in progress.found)
    ids = {blob.id for blob in found if not is_opened(blob.name)}
    # The same text can be read in the working tree, as when `.env` is a copy of `.env.example`.
    public = {id for id, name in staged if id in ids and not is_secret(name)}
    return ids - public - {_object_id(b"blob", b"", algorithm)}


def _object_id(kind: bytes, content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"%b %d\0%b" % (kind, len(content), content)).hexdigest()


def _progress_name(repository: Repository, secrecy: Secrecy) -> str:
    """It changes when commits that were read, or lie behind those, have to be read again."""
    boundary = _text_of(f"{repository.common_folder}/shallow")
    keys = (repository.common_folder, repr(secrecy.is_withheld), boundary, __version__)
    return f"{name_for(*keys)}.json"


def _text_of(path: str) -> str:
    return Path(path).read_text(errors="replace") if os.path.isfile(path) else ""


def _committed(repository: Repository, tips: list[str], read: list[str]) -> Iterator[Blob]:
    if not (unread := set(tips) - set(read)):
        return
    span = [*unread, *(f"^{tip}" for tip in read)]
    commits = repository.words("rev-list", "--ignore-missing", "--stdin", feed=span)
    for start in range(0, len(commits), _COMMITS_AT_ONCE):
        batch = commits[start : start + _COMMITS_AT_ONCE]
        yield from _listed(repository.git("diff-tree", *_NEW_FILES, *_OF_EACH_COMMIT, feed=batch))


def _uncommitted(repository: Repository, algorithm: str) -> Iterator[Blob]:
    differences_from = partial(repository.git, "diff-index", "--cached", *_NEW_FILES)
    try:
        return _listed(differences_from("HEAD", "--"))
    except GitFailed:
        # The branch has no commit yet.
        return _listed(differences_from(_object_id(b"tree", b"", algorithm), "--"))


def _listed(raw_diff: bytes) -> Iterator[Blob]:
    fields = os.fsdecode(raw_diff).split("\0")
    for entry, name in zip(fields[::2], fields[1::2], strict=False):
        # A colon and a mode for each parent, the new mode, their ids likewise, and a status.
        words = entry.split()
        if words[words[0].count(":")].startswith("100"):
            yield Blob(words[-2], name)


def _as_blobs(files: Iterable[str], root: str, algorithm: str) -> Iterator[Blob]:
    for path in files:
        with suppress(OSError):
            if (
                is_within(path, root)
                and os.path.isfile(path)
                and os.path.getsize(path) <= _LONGEST_HASHED
            ):
                yield Blob(
                    _object_id(b"blob", Path(path).read_bytes(), algorithm), path[len(root) + 1 :]
                )


def _settings_without_logins(repository: Repository, blobs: set[Blob]) -> set[Blob]:
    """Many projects commit an `.npmrc`, and few of those hold a login."""
    settings = [blob for blob in blobs if os.path.basename(blob.name) in hiding.TOOL_SETTINGS]
    if not settings:
        return set()
    try:
        answers = io.BytesIO(repository.git("cat-file", "--batch", feed=(b.id for b in settings)))
    except GitFailed:
        # A partial clone lacks some of them.
        return set()
    harmless = set()
    for blob in settings:
        # An object that git lacks has a word in place of its size.
        size = answers.readline().split()[-1]
        text = answers.read(int(size) + 1).decode(errors="replace") if size.isdigit() else ""
        if hiding.without_secret_lines(text) == text:
            harmless.add(blob)
    return harmless
