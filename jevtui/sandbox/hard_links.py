"""Finds the secret files that have another name, under which they would not be hidden."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from jevtui.sandbox.folders import resolved

# A device and an inode.
FileId = tuple[int, int]
# Logins lie near the top of a folder such as `~/.config/gcloud`, above its logs and caches.
_FILES_IN_A_STORE = 200


def with_other_names(secrets: Iterable[str]) -> frozenset[FileId]:
    """`secrets` are files and folders."""
    linked: dict[FileId, int] = {}
    known: defaultdict[FileId, set[str]] = defaultdict(set)
    for secret in secrets:
        for path in islice(_files(secret), _FILES_IN_A_STORE):
            with suppress(OSError):
                found = os.stat(path)
                if stat.S_ISREG(found.st_mode) and found.st_nlink > 1 and found.st_size:
                    linked[file := (found.st_dev, found.st_ino)] = found.st_nlink
                    known[file].add(resolved(path))
    return frozenset(file for file, names in linked.items() if names > len(known[file]))


def _files(top: str) -> Iterator[str]:
    """The nearest first."""
    yield top
    folders = [top]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry.path
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
