"""Reads and writes git's pack files, as far as hiding objects needs. See gitformat-pack(5)."""

import hashlib
import mmap
import struct
import zlib
from bisect import bisect_left, bisect_right
from pathlib import Path

_INDEX_SIGNATURE = b"\xfftOc\0\0\0\2"
_NAMES_START = len(_INDEX_SIGNATURE) + 256 * 4
_BLOB = 3


class PackIndex:
    """The sorted ids of a pack's objects."""

    def __init__(self, path: Path, algorithm: str) -> None:
        self._width = hashlib.new(algorithm).digest_size
        with path.open("rb") as file:
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if self._data[: len(_INDEX_SIGNATURE)] != _INDEX_SIGNATURE:
            raise ValueError(f"{path} is not a pack index of version 2")
        self._count = int.from_bytes(self._data[_NAMES_START - 4 : _NAMES_START])

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: int) -> str:
        if place >= self._count:
            raise IndexError(place)
        start = _NAMES_START + place * self._width
        return self._data[start : start + self._width].hex()

    def __contains__(self, id: str) -> bool:
        place = bisect_left(self, id)
        return place < self._count and self[place] == id


def write_stand_ins(folder: Path, ids: set[str], content: bytes, algorithm: str) -> None:
    """A pack in which each of these blobs has the given content, of under 2,048 bytes."""
    names = sorted(map(bytes.fromhex, ids))
    size = len(content)
    entry = bytes([0x80 | _BLOB << 4 | size & 15, size >> 4]) + zlib.compress(content)
    header = b"PACK" + struct.pack(">II", 2, len(names))
    pack = header + entry * len(names)
    checksum = hashlib.new(algorithm, pack).digest()
    first_bytes = [name[0] for name in names]
    index = b"".join(
        [
            _INDEX_SIGNATURE,
            *(bisect_right(first_bytes, byte).to_bytes(4) for byte in range(256)),
            *names,
            zlib.crc32(entry).to_bytes(4) * len(names),
            *(offset.to_bytes(4) for offset in range(len(header), len(pack), len(entry))),
            checksum,
        ]
    )
    name = f"pack-{hashlib.new(algorithm, index).hexdigest()}"
    (folder / f"{name}.pack").write_bytes(pack + checksum)
    (folder / f"{name}.idx").write_bytes(index + hashlib.new(algorithm, index).digest())
