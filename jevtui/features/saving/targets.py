"""Which of a request's findings change something that can be saved. It reads no disk."""

import re

from jevtui.features.approvals.findings import Finding
from jevtui.features.approvals.places import Zone
from jevtui.shell.operations import CHANGES, Kind, Part

# The git commands that write over files in the work tree, and those that only drop or move refs.
_CHANGE_FILES = frozenset(
    {"checkout", "switch", "restore", "reset", "clean", "stash", "merge", "rebase", "pull", "am"}
    | {"cherry-pick", "revert", "apply", "rm", "mv", "read-tree", "checkout-index", "submodule"}
    | {"bisect", "sparse-checkout", "filter-branch", "filter-repo"}
)
_CHANGE_REFS = frozenset({"branch", "tag", "update-ref", "notes", "replace"})
# These options of `git commit` take the next word as their value, and those stage files.
_COMMIT_VALUE = re.compile(
    r"-[^-mFCctS]*[mFCct]|--(message|file|author|date|trailer|fixup|squash|re\w+-message|cleanup)"
)
_COMMIT_STAGES = re.compile(r"-[^-mFCctS]*[aiop].*|--(all|inc|int|only|pat).*", re.DOTALL)
# These change files that only their input names.
UNPACKERS = frozenset({"patch", "tar", "unzip"})
_ON_DISK = (Zone.WORKSPACE, Zone.SCRATCH, Zone.OUTSIDE)
_LOOKS = frozenset({Kind.LIST, Kind.READ, Kind.SEARCH, Kind.SECRET})
# What these do beyond the repository's files and refs is not saved.
_REACH_FURTHER = frozenset({"pull", "submodule", "bisect", "filter-branch", "filter-repo"})


def targets_in(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if _is_target(finding))


def _is_target(finding: Finding) -> bool:
    kind, place = finding.operation.kind, finding.place
    if changes_unknown_files(finding):
        return True
    if kind in CHANGES or kind is Kind.MENTION:
        return bool(place and place.zone in _ON_DISK)
    if kind in _LOOKS or finding.operation.beside:
        return False
    part = finding.part
    return bool(git_command(part)) or may_move_refs(part) or stages(part) or unpacks(part)


def changes_unknown_files(finding: Finding) -> bool:
    """It changes files, and which ones is known only when it runs, or only in part."""
    kind, part = finding.operation.kind, finding.part
    if kind in CHANGES:
        return bool(finding.place and finding.place.zone is Zone.UNKNOWN)
    if kind is Kind.UNPARSED:
        return True
    changes = any(operation.kind in CHANGES for operation in part.operations)
    return kind is Kind.UNLISTED and changes and not git_command(part)


def git_command(part: Part) -> str:
    """The subcommand, if it is one whose changes are saved."""
    if part.name[1:3] == ("pr", "checkout"):
        return "pull"
    name = _subcommand(part)
    is_amend = name == "commit" and "--amend" in part.arguments
    return name if is_amend or name in _CHANGE_FILES or name in _CHANGE_REFS else ""


def _subcommand(part: Part) -> str:
    if part.name[:1] != ("git",):
        return ""
    # One that the table does not have is left among the arguments.
    return part.name[1] if part.name[1:] else next(iter(part.arguments), "")


def may_move_refs(part: Part) -> bool:
    """Whether it can write over any local ref, by a refspec in its words or in git's settings."""
    name, words = _subcommand(part), (*part.name[2:], *part.arguments)
    if name == "push":
        # The repository that it pushes to may be this one.
        return any(word.startswith((".", "/", "file:")) for word in words)
    if name == "worktree":
        return any(re.match(r"-\w*B", word) for word in words)
    return name in ("fetch", "pull", "fast-import") or (name == "remote" and "update" in words)


def stages(part: Part) -> bool:
    """Whether it can put a file's present content in place of a version that is staged."""
    if (name := _subcommand(part)) != "commit":
        return name in ("add", "stage", "update-index")
    words = iter(part.arguments)
    for word in words:
        if word[:1] != "-" or _COMMIT_STAGES.fullmatch(word):
            return True
        if _COMMIT_VALUE.fullmatch(word):
            next(words, None)
    return False


def is_saved_in_passing(finding: Finding) -> bool:
    """Whether it is saved only in case, so that a card can promise nothing on its account."""
    kind, part = finding.operation.kind, finding.part
    if kind is Kind.MENTION or changes_unknown_files(finding):
        return True
    return kind not in CHANGES and not git_command(part) and not unpacks(part)


def changes_files(part: Part) -> bool:
    drops_stash = part.name[1:] in (("stash", "drop"), ("stash", "clear"))
    return git_command(part) in _CHANGE_FILES and not drops_stash


def unpacks(part: Part) -> bool:
    packs = any(each.kind is Kind.WRITE for each in part.operations) and part.name == ("tar",)
    return bool(part.name) and part.name[0] in UNPACKERS and not packs


def is_all_saved(findings: list[Finding]) -> bool:
    """Whether undoing the saved changes takes back all that the request does."""
    return all(map(_is_covered, findings))


def _is_covered(finding: Finding) -> bool:
    kind, place = finding.operation.kind, finding.place
    if kind in _LOOKS:
        return True
    if kind in CHANGES:
        return bool(place and place.zone in (*_ON_DISK, Zone.DEVICE))
    command = git_command(finding.part)
    is_plain = kind in (Kind.GIT, Kind.DANGER, Kind.SYSTEM) and not finding.operation.beside
    return is_plain and bool(command) and command not in _REACH_FURTHER
