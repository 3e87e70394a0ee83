"""Tells a newer installation from an older one, also between two commits of one version."""

import re
from pathlib import Path

from jevtui import __version__


def build_stamp() -> list[int]:
    """The version's numbers, then when the package last changed. Later builds compare greater."""
    package = Path(__file__).parent
    sources = [*package.rglob("*.py"), *package.rglob("*.toml")]
    changed = max(source.stat().st_mtime_ns for source in sources) // 1_000_000
    return [*map(int, re.findall(r"\d+", __version__)[:3]), changed]
