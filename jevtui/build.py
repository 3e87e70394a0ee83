"""Tells a newer installation from an older one, also between two commits of one version."""

import os
import re

from jevtui import __version__


def build_stamp() -> list[int]:
    """The version's numbers, then when the package last changed. Later builds compare greater."""
    changed = 0
    for folder, children, names in os.walk(os.path.dirname(__file__)):
        children[:] = [child for child in children if child != "__pycache__"]
        for name in names:
            if name.endswith((".py", ".toml")):
                changed = max(changed, os.stat(f"{folder}/{name}").st_mtime_ns // 1_000_000)
    return [*map(int, re.findall(r"\d+", __version__)[:3]), changed]
