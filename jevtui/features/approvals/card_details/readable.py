"""Which files a card may quote."""

import os

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.path_rules import is_kept_from_reading
from jevtui.features.approvals.places import Place, Zone, is_within


def why_withheld(place: Place, facts: Facts) -> str:
    """Empty if the file may be shown."""
    machine = facts.places.machine
    if place.zone is Zone.UNKNOWN or "*" in place.path:
        return "its path is only known when it runs"
    is_own = any(is_within(place.path, own) for own in (*machine.own_files, machine.saved))
    if place.is_secret or is_own:
        return "it is a secret file"
    return "a rule keeps it from being read" if is_kept_from_reading(place, facts) else ""


def read_start(path: str, limit: int) -> bytes | None:
    """None if it is no file that can be read. Those in `/proc` have no size, and so are empty."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(min(limit, os.path.getsize(path)))
    except OSError:
        pass
    return None
