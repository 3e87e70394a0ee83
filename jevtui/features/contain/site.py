"""Describes to the sandbox where a planned command runs, and what it must not see there."""

import os
from dataclasses import dataclass, field

from jevtui.features.approvals.containment import Containment
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.path_rules import is_kept_from_reading, read_rules
from jevtui.features.approvals.places import Places
from jevtui.sandbox.furnishing import Site


@dataclass(frozen=True)
class _KeptByRule:
    """Equal for equal rules, so that the sandbox can remember its answers."""

    rules: str
    workspace: str
    facts: Facts = field(compare=False, repr=False)

    def __call__(self, path: str) -> bool:
        return is_kept_from_reading(self.facts.places.locate(path), self.facts)


def site_of(facts: Facts, containment: Containment) -> Site:
    places, rules = facts.places, read_rules(facts)
    locations = places.machine.locations
    return Site(
        project=containment.root,
        home=str(locations.home),
        git_folders=_git_folders(places),
        workspace=facts.request.workspace,
        readable=containment.readable,
        writable=containment.writable,
        private=(*places.machine.own_files, str(locations.opencode_data)),
        is_withheld=_KeptByRule(repr(rules), places.workspace, facts) if rules else None,
    )


def _git_folders(places: Places) -> tuple[str, ...]:
    """A worktree's own is inside its repository's, which may be a bare one."""
    folder = f"{places.project}/.git"
    if not os.path.lexists(folder) and places.project != places.root:
        folder = places.project
    return (folder,) if os.path.isdir(folder) and not os.path.islink(folder) else ()
