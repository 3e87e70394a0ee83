"""The last resort for a file that is about to be written over, when the store cannot take it."""

import os
import shutil
import tempfile
import time
from pathlib import Path

_PREFIX = ".jevtui-kept-"


def set_aside(path: str) -> str:
    """Keep the file next to where it is, and return the new path. Raises OSError."""
    folder, name = os.path.split(path)
    try:
        # Under its own name, so that a secret file is still known for one, and out of git's sight.
        own_folder = tempfile.mkdtemp(prefix=_PREFIX, dir=folder)
    except OSError:
        kept = f"{folder}/{_PREFIX}{time.time_ns()}-{name}"
        os.rename(path, kept)
        return kept
    kept = f"{own_folder}/{name}"
    try:
        Path(own_folder, ".gitignore").write_text("*\n")
        shutil.copy2(path, kept)
    except OSError:
        # Moving needs no room on the disk, and no leave to read the file.
        os.replace(path, kept)
    return kept
