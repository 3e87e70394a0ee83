"""The key behind the tags in markers. It is kept, so that markers outlast the engine."""

import os
from pathlib import Path

_KEY_BYTES = 32


def marker_key(state: Path) -> bytes:
    """If it is lost, a marker from before is refused, and the agent reads the file again."""
    path = state / "marker-key.v1"
    key = os.urandom(_KEY_BYTES)
    try:
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            if len(kept := file.read()) == _KEY_BYTES:
                return kept
            file.seek(0)
            file.write(key)
            file.truncate()
    except OSError:
        # A full disk must not stop scrubbing. This key serves until the engine ends.
        pass
    return key
