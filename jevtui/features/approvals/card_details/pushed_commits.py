"""The commits that a push sends, and those that the remote would lose as last fetched."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from jevtui.features.approvals.card_details.push_targets import HEADS, TAGS, Push, Update
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.pushes import is_push
from jevtui.git_folders import work_tree_of
from jevtui.protocol.evidence import Evidence
from jevtui.saving.git import Git, GitFailed
from jevtui.shell.operations import Part
from jevtui.shell.words import TOKEN, is_exact, shown
from jevtui.text import counted, elide

MAX_LISTED_COMMITS = 20
# In one command line.
MAX_LISTED_REFS = 10
_LONGEST_SUBJECT = 1000
_KEEP_THE_REFS = frozenset({"add", "diff", "log", "push", "rev-parse", "show", "status"})
_NAME_THE_BRANCH = (
    ["git", "branch", "--show-current"],
    ["git", "rev-parse", "--abbrev-ref", "HEAD"],
    ["git", "symbolic-ref", "--short", "HEAD"],
)


class _Commits(NamedTuple):
    total: int
    lines: tuple[str, ...]

    @property
    def cut(self) -> str:
        hidden = self.total - len(self.lines)
        return counted(hidden, "more commit") if hidden else ""


def push_evidence(facts: Facts) -> Iterator[Evidence]:
    pushes = list(filter(is_push, facts.parts))
    for part in pushes[:MAX_LISTED_REFS]:
        try:
            yield from _evidence(part, facts.parts, max(1, MAX_LISTED_REFS // len(pushes)))
        except GitFailed as error:
            yield Evidence(kind="push", title=f"What it pushes is not known: {error}")
    if rest := pushes[MAX_LISTED_REFS:]:
        yield Evidence(kind="push", title=f"{len(rest):,} more pushes are not shown")


def _evidence(part: Part, parts: list[Part], room: int) -> Iterator[Evidence]:
    arguments = part.arguments
    if "".join(arguments).count(TOKEN) == 1 and any(p.argv in _NAME_THE_BRANCH for p in parts):
        arguments = [word.replace(TOKEN, "HEAD") for word in arguments]
    if not all(map(is_exact, [*arguments, *part.directories])):
        raise GitFailed("an argument is only known when it runs")
    roots = {work_tree_of(os.path.realpath(folder)) for folder in part.directories}
    is_elsewhere = "GIT_DIR" in part.prefix or any(w.startswith("--git-dir") for w in part.argv)
    if is_elsewhere or len(roots) != 1 or not (root := roots.pop()):
        raise GitFailed("its repository was not found")
    git = Git(root)
    push = Push(git, part.argv, arguments)
    if "dry-run" in push.options:
        return
    first = _git_before(part, parts)
    updates = list(push.updates())
    changed = [each for each in updates if not _is_up_to_date(push, each)] or updates[:1]
    # What can lose something comes before the cut.
    changed.sort(key=lambda each: not (each.is_forced and each.target in push.fetched))
    for update in changed[:room]:
        yield from _describe(git, push, update, first)
    if rest := changed[room:]:
        yield Evidence(
            kind="loss" if any(update.is_forced for update in rest) else "push",
            title=f"It also changes {counted(len(rest), 'more ref')} on {push.remote}",
            lines=tuple(_name(update.target) for update in rest),
        )


def _is_up_to_date(push: Push, update: Update) -> bool:
    return push.fetched.get(update.target, "") == push.refs.get(update.source)


def _git_before(push: Part, parts: list[Part]) -> list[Part]:
    """The earlier commands, after which the refs are no longer what they are now."""
    return [
        part
        for part in parts[: parts.index(push)]
        if part.name[:1] == ("git",)
        and part.name[-1] not in _KEEP_THE_REFS
        and part.argv not in _NAME_THE_BRANCH
    ]


def _describe(git: Git, push: Push, update: Update, first: list[Part]) -> Iterator[Evidence]:
    remote, name = push.remote, _name(update.target)
    theirs = push.fetched.get(update.target)
    if not update.source:
        others = [commit for ref, commit in push.fetched.items() if ref != update.target]
        lost = _commits(git, theirs, others) if theirs else _Commits(0, ())
        about = f"{counted(lost.total, 'commit')} on no other branch there, as last fetched"
        about = about if theirs else "what it holds there was never fetched"
        title = f"{remote} loses {name}: {about}"
        yield Evidence(kind="loss", title=title, lines=lost.lines, cut=lost.cut)
        return
    after = ", ".join(dict.fromkeys(f"`{shown(' '.join(part.name))}`" for part in first))
    before = f", as things stand before {after} runs" if first else ""
    if not (ours := _commit_of(git, update.source)):
        title = f"Pushes to {name} on {remote}, from a source that is not there{before}"
        yield Evidence(kind="loss" if update.is_forced else "push", title=title)
        return
    sent = _commits(git, ours, [theirs] if theirs else list(push.fetched.values()))
    lost = _commits(git, theirs, [ours]) if theirs else _Commits(0, ())
    title = f"Pushes {counted(sent.total, 'commit')} to {name} on {remote}{before}"
    only_adds = all(part.name[-1] == "commit" and "--amend" not in part.argv for part in first)
    if not update.is_forced:
        if lost.total and only_adds:
            title += f". It will be refused: {remote} has {counted(lost.total, 'other commit')}"
        elif not theirs and push.fetched and update.target.startswith(HEADS):
            title += ". The branch is new there"
    elif not theirs:
        unknown = f"{remote} loses what it has as {name}, if anything: that was never fetched"
        yield Evidence(kind="loss", title=unknown)
    elif not only_adds:
        newest = _commits(git, theirs, [])
        unsure = f"What {remote} loses from {name} depends on {after}. As last fetched, it has"
        yield Evidence(kind="loss", title=unsure, lines=newest.lines, cut=newest.cut)
    elif lost.total:
        loses = f"{remote} loses {counted(lost.total, 'commit')} from {name}, as last fetched"
        yield Evidence(kind="loss", title=loses, lines=lost.lines, cut=lost.cut)
    else:
        title += ". As last fetched, nothing is lost there"
    yield Evidence(kind="push", title=title, lines=sent.lines, cut=sent.cut)


def _name(ref: str) -> str:
    if ref.startswith(TAGS):
        return f"the tag {ref.removeprefix(TAGS)}"
    return ref.removeprefix(HEADS)


def _commit_of(git: Git, revision: str) -> str:
    try:
        return git.lines("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")[0]
    except GitFailed:
        return ""


def _commits(git: Git, tip: str, without: list[str]) -> _Commits:
    """`rev-list` reads none of the settings by which `log` runs a pager, gpg or a diff tool."""
    feed = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in without)])
    # A push sends the real commits, whatever `git replace` shows in their place.
    walk = ("--no-replace-objects", "rev-list", "--stdin")
    [total] = git.lines(*walk, "--count", feed=feed)
    shape = (f"--max-count={MAX_LISTED_COMMITS}", "--format=%h %s (%an)", "--encoding=UTF-8")
    # Each commit has a heading of git's own before its line.
    lines = git.lines(*walk, *shape, feed=feed)[1::2]
    return _Commits(int(total), tuple(elide(line, _LONGEST_SUBJECT) for line in lines))
