"""Reads files into versions, and tells whether a file still is a version."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from jevtui.errors import JevtuiError
from jevtui.saving.database import ROWS_AT_ONCE, Database
from jevtui.saving.model import ABSENT, State, Version

PIECE_BYTES = 2**20
_DIGEST_BYTES = 32
# A file system's clock may be this coarse, so a younger file can change and keep its time.
_SETTLED_NS = 2 * 10**9

Keep = Callable[[bytes, bytes], None]


def look(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def real_folder(folder: str, known: dict[str, str]) -> str:
    """`realpath`, for many folders that share their parents. `known` keeps the answers."""
    unknown, real = [], folder
    while real not in known and (parent := os.path.dirname(real)) != real:
        unknown.append(real)
        real = parent
    real = known.get(real, real)
    for each in reversed(unknown):
        real = os.path.join(real, os.path.basename(each))
        known[each] = real = os.path.realpath(real) if os.path.islink(real) else real
    return real


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def is_file(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISREG(status.st_mode)


def described(state: State, status: os.stat_result, data: bytes = b"") -> Version:
    is_settled = state is State.SKIPPED or time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    return Version(
        state,
        data,
        stat.S_IMODE(status.st_mode),
        status.st_size,
        status.st_uid,
        status.st_gid,
        status.st_ctime_ns if is_settled else -1,
    )


def read_version(path: str, status: os.stat_result | None, keep: Keep | None = None) -> Version:
    """What is at the path. `keep` is given each piece of a file, after its digest."""
    if status is None:
        return ABSENT
    if stat.S_ISLNK(status.st_mode):
        return described(State.LINK, status, os.readlink(os.fsencode(path)))
    if not is_file(status):
        return described(State.FOLDER if is_folder(status) else State.SKIPPED, status)
    digests, size = [], 0
    try:
        with _opened(path) as file:
            for piece in iter(partial(file.read, PIECE_BYTES), b""):
                digests.append(hashlib.sha256(piece).digest())
                size += len(piece)
                if keep:
                    keep(digests[-1], piece)
                # A log that grows as fast as it is read would never end.
                if size >= status.st_size:
                    break
    except FileNotFoundError:
        return ABSENT
    return described(State.FILE, status, b"".join(digests))._replace(size=size)


def matches(path: str, status: os.stat_result | None, version: Version) -> bool:
    if status is None or version.state is State.ABSENT:
        return status is None and version.state is State.ABSENT
    if version.state is State.SKIPPED:
        return is_folder(status) or version.stamp == status.st_ctime_ns
    if version.state is State.BLOB:
        return _is_blob(path, status, version)
    if version.state is State.LINK:
        return stat.S_ISLNK(status.st_mode) and os.readlink(os.fsencode(path)) == version.data
    if stat.S_IMODE(status.st_mode) != version.mode:
        return False
    if version.state is State.FOLDER:
        return is_folder(status)
    if not is_file(status) or status.st_size != version.size:
        return False
    return version.stamp == status.st_ctime_ns or read_version(path, status).data == version.data


def blob_version(root: str, git_mode: str, blob: str) -> Version:
    """A file known only from git, whose mode is git's: with the type, and no owner."""
    return Version(State.BLOB, os.fsencode(f"{blob} {root}"), int(git_mode, 8))


def blob_of(version: Version) -> tuple[str, str]:
    """The blob's id and its work tree."""
    blob, _, root = os.fsdecode(version.data).partition(" ")
    return blob, root


def _is_blob(path: str, status: os.stat_result, version: Version) -> bool:
    if version.stamp == status.st_ctime_ns and version.size == status.st_size:
        return stat.S_IMODE(status.st_mode) == version.mode
    blob, _ = blob_of(version)
    digest = _blob_digest(blob, status.st_size)
    if stat.S_ISLNK(version.mode) and stat.S_ISLNK(status.st_mode):
        digest.update(os.readlink(os.fsencode(path)))
        return digest.hexdigest() == blob
    compared = stat.S_IXUSR if stat.S_IFMT(version.mode) else 0o7777
    if stat.S_ISLNK(version.mode) or not is_file(status):
        return False
    with _opened(path) as file:
        for piece in iter(partial(file.read, PIECE_BYTES), b""):
            digest.update(piece)
    return digest.hexdigest() == blob and not (status.st_mode ^ version.mode) & compared


def _blob_digest(like: str, size: int) -> "hashlib._Hash":
    return hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size)


def is_same(database: Database, first: Version, second: Version) -> bool:
    """Whether two versions are known to be alike, though one be a copy and one a blob of git's."""
    blob, copy = (first, second) if first.state is State.BLOB else (second, first)
    if blob.state is not State.BLOB:
        return first[:3] == second[:3] and (first.state is not State.SKIPPED or first == second)
    if copy.state is State.BLOB:
        return blob.data == copy.data and not (blob.mode ^ copy.mode) & stat.S_IXUSR
    digest = _blob_digest(blob_of(blob)[0], copy.size)
    if copy.state is State.LINK:
        digest.update(copy.data)
    elif copy.state is not State.FILE or (blob.mode ^ copy.mode) & stat.S_IXUSR:
        return False
    with suppress(JevtuiError):
        for piece in pieces_of(database, copy):
            digest.update(piece)
    return digest.hexdigest() == blob_of(blob)[0]


def _opened(path: str) -> BinaryIO:
    # If a pipe or a link has just taken the file's place, neither wait for it nor follow it.
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb")


def digests_of(version: Version) -> list[bytes]:
    data = version.data if version.state is State.FILE else b""
    return [data[start : start + _DIGEST_BYTES] for start in range(0, len(data), _DIGEST_BYTES)]


def pieces_of(database: Database, version: Version) -> Iterator[bytes]:
    for digest in digests_of(version):
        rows = database.rows("SELECT data FROM piece WHERE digest = ?", digest)
        if not rows or hashlib.sha256(rows[0][0]).digest() != digest:
            raise JevtuiError("its saved copy is missing or damaged")
        yield rows[0][0]


class PieceWriter:
    """Stores the pieces of one change, whose id is not asked for until there is much to write."""

    def __init__(self, database: Database, change: Callable[[], int]) -> None:
        self._database, self._change = database, change
        self._waiting: dict[bytes, bytes] = {}
        self._bytes = 0

    def keep(self, digest: bytes, piece: bytes) -> None:
        self._waiting[digest] = piece
        self._bytes += len(piece)
        if self._bytes >= PIECE_BYTES or len(self._waiting) >= ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        change = self._change()
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO piece VALUES (?, ?)", self._waiting.items()
            )
            connection.executemany(
                "INSERT OR IGNORE INTO uses VALUES (?, ?)",
                [(change, digest) for digest in self._waiting],
            )
            self._database.added_bytes += self._bytes
        self._waiting, self._bytes = {}, 0
