"""Handles folders that a contained command has had its hands on."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path


def name_for(*keys: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(keys))).hexdigest()[:20]


def resolved(path: str) -> str:
    """As `os.path.realpath`, in a tenth of its time, because the kernel follows the links."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        return os.path.realpath(path)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Whatever its modes, and without following a link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for folder, names, _ in os.walk(path):
        for name in names:
            with suppress(OSError):
                if not os.path.islink(inner := f"{folder}/{name}"):
                    os.chmod(inner, 0o700)
    shutil.rmtree(path, ignore_errors=True)
