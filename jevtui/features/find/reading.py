"""Reads a project's text files, and nothing else."""

import os

MAX_FILE_BYTES = 1024 * 1024
_buffer = memoryview(bytearray(MAX_FILE_BYTES + 1))
# As git does, a file is taken for binary if it has a NUL this early.
_HEAD_BYTES = 8000


def read_text(path: str) -> bytes | None:
    """None for a link, or a file that is binary, empty, too large or unreadable."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            content = os.read(file, _HEAD_BYTES)
            if b"\0" in content:
                return None
            if len(content) == _HEAD_BYTES:
                content += _buffer[: os.readv(file, [_buffer])]
        finally:
            os.close(file)
    except OSError:
        return None
    return content if 0 < len(content) <= MAX_FILE_BYTES else None
