"""An install is routine only while git has every file that says what it installs."""

import os
from pathlib import PurePosixPath

from jevtui.features.approvals.findings import Finding, Level
from jevtui.git_folders import work_tree_of
from jevtui.saving.git import Git, GitFailed
from jevtui.shell.operations import Kind

# A package manager makes these itself, manifests and all.
_INSTALLED = frozenset({"node_modules", ".venv", "venv"})


def with_locked_installs(findings: list[Finding], *, asks_git: bool) -> list[Finding]:
    return [
        finding._replace(
            level=Level.UNCERTAIN,
            why="installs packages from a manifest or lock file that is not committed as it is",
        )
        if finding.operation.kind is Kind.INSTALL and not (asks_git and _is_committed(finding))
        else finding
        for finding in findings
    ]


def _is_committed(finding: Finding) -> bool:
    lock = finding.operation.path
    if not (root := work_tree_of(os.path.dirname(lock))):
        return False
    git = Git(root)
    try:
        lines = git.status("--untracked-files=all", "--ignored=matching")
        assumed = git.assumed_unchanged([root])
        is_tracked = bool(git.fields("ls-files", "-z", "--", lock))
    except GitFailed:
        return False
    # The path is the last field of a line, and how many come before it depends on the first.
    changed = [line.split(" ", {"1": 8, "u": 10}.get(line[0], 1))[-1] for line in lines]
    changed += [os.path.relpath(path, root) for path in assumed]
    return is_tracked and not any(_steers(path, finding.operation.words) for path in changed)


def _steers(path: str, patterns: tuple[str, ...]) -> bool:
    if not _INSTALLED.isdisjoint(path.split("/")):
        return False
    return any(PurePosixPath(path.lower()).match(pattern.lower()) for pattern in patterns)
