"""Spells each plain push as `git push REMOTE BRANCH`, so that one rule covers one branch."""

import re

from jevtui.git_folders import work_tree_of
from jevtui.saving.git import Git, GitFailed
from jevtui.shell.operations import Part

_HARMLESS_OPTIONS = frozenset({"-u", "--set-upstream", "-q", "--quiet", "-v", "--verbose"})
# After any other git command, the branch or its settings may no longer be what they are now.
_KEEP_THE_BRANCH = frozenset({"add", "commit", "diff", "log", "push", "show", "status"})
_PLAIN_NAME = re.compile(r"\w[\w./-]*")


def is_push(part: Part) -> bool:
    return part.name == ("git", "push")


def default_remote(settings: dict[str, str], branch: str) -> str:
    keys = f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote"
    return next(filter(None, map(settings.get, keys)), "origin")


def plain_pushes(parts: list[Part]) -> dict[Part, str]:
    """It may ask git for the current branch."""
    keeps_branch = all(p.name[-1] in _KEEP_THE_BRANCH for p in parts if p.name[:1] == ("git",))
    spelled = {}
    for part in filter(is_push, parts):
        named = [word for word in part.arguments if word not in _HARMLESS_OPTIONS]
        if part.prefix or part.argv[:2] != ["git", "push"] or len(named) > 2:
            continue
        if not all(map(_PLAIN_NAME.fullmatch, named)):
            continue
        if len(named) < 2 or named[1] == "HEAD":
            named = _target(part, named) if keeps_branch else []
        if named:
            spelled[part] = " ".join(["git", "push", *named])
    return spelled


def _target(part: Part, named: list[str]) -> list[str]:
    """The remote and the branch. Empty unless it sends the current branch, by its own name."""
    if len(part.directories) != 1 or not (root := work_tree_of(part.directories[0])):
        return []
    git = Git(root)
    try:
        [branch], settings = git.lines("symbolic-ref", "--short", "HEAD"), git.settings
    except GitFailed:
        return []
    remote = named[0] if named else default_remote(settings, branch)
    is_rerouted = any(f"remote.{remote}.{key}" in settings for key in ("push", "mirror"))
    is_plain = settings.get("push.default", "simple") in ("simple", "current") and not is_rerouted
    return [remote, branch] if is_plain else []
