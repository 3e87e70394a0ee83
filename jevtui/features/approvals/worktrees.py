"""Adding a worktree in a usual place, and removing one that holds no work, are local git."""

import os
import re

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.git_status import Unsaved, unsaved_files
from jevtui.features.approvals.places import Place, Places, Zone
from jevtui.saving.git import Git, GitFailed
from jevtui.shell.operations import Kind, Part
from jevtui.shell.words import is_exact

_ADD, _REMOVE = ("git", "worktree", "add"), ("git", "worktree", "remove")
# A worktree becomes part of the project, where the agent edits freely. So it must not take a name
# that other programs look for, such as `bin`, `node_modules` or a hidden folder.
_USUAL_NAME = re.compile(
    r"(?:(?:\.?(?:wt|trees|worktrees?)|\.claude/worktrees|\w[\w.]*[._]worktrees?|\w[\w.]*-[\w.-]+)"
    r"(?:/\w[\w.-]*)*)"
)
# Any other option may take the next word as its value, and so change which word is the path.
_PLAIN_OPTIONS = frozenset(
    {"-b", "-d", "-q", "--detach", "--quiet", "--track", "--no-track", "--no-checkout"}
)
_ONLY_LOOKS = (Kind.LIST, Kind.READ, Kind.SEARCH)


def changes_worktrees(part: Part) -> bool:
    return part.name in (_ADD, _REMOVE)


def with_worktrees(findings: list[Finding], places: Places) -> list[Finding]:
    routine = {
        finding.part
        for finding in findings
        if changes_worktrees(finding.part) and _is_routine(finding, findings, places)
    }
    return [
        finding._replace(level=Level.NEEDS_TRUST)
        if finding.part in routine
        and finding.operation.kind in (Kind.SYSTEM, Kind.EDIT)
        and not finding.operation.beside
        else finding
        for finding in findings
    ]


def _is_routine(finding: Finding, findings: list[Finding], places: Places) -> bool:
    part, place = finding.part, finding.place
    if not place or finding.operation.kind is not Kind.EDIT or finding.operation.beside:
        return False
    if not all(map(_is_plain, part.argv[1:])):
        return False
    works_here = all(places.locate(each).zone is Zone.WORKSPACE for each in part.directories)
    if not works_here or len(part.directories) != 1 or places.holds_home:
        return False
    if finding.level > Level.DESTRUCTIVE or place.runs_later or re.search(r"[*?\[]", place.path):
        return False
    if part.name == _ADD:
        return not os.path.lexists(place.path) and _is_usual_place(place, places)
    # What an earlier part puts there is not there to be seen yet.
    earlier = findings[: next(n for n, each in enumerate(findings) if each.part is part)]
    is_untouched = all(each.operation.kind in _ONLY_LOOKS for each in earlier)
    return is_untouched and _holds_no_work(place, places)


def _is_plain(word: str) -> bool:
    return is_exact(word) and (word in _PLAIN_OPTIONS or not word.startswith("-"))


def _is_usual_place(place: Place, places: Places) -> bool:
    """In the temporary directory, or under a usual name in the repository or beside it."""
    base = places.project if place.zone is Zone.WORKSPACE else os.path.dirname(places.project)
    name = os.path.relpath(place.path, base)
    # A folder beside the project that is a repository is someone else's.
    is_taken = os.path.lexists(os.path.join(base, name.partition("/")[0], ".git"))
    return place.zone is Zone.SCRATCH or (bool(_USUAL_NAME.fullmatch(name)) and not is_taken)


def _holds_no_work(place: Place, places: Places) -> bool:
    """Git refuses to drop changes, but not ignored files, or commits that no branch has."""
    if not place.checkout or place.checkout.root != place.path or place.path == places.root:
        return False
    try:
        is_on_a_branch = Git(place.path).lines("for-each-ref", "--count=1", "--contains", "HEAD")
    except GitFailed:
        return False
    return bool(is_on_a_branch) and all(
        state is Unsaved.IGNORED and places.locate(path, follow_last=False).is_build_output
        for path, state in unsaved_files([place.path]).items()
    )
