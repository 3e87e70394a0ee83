"""A repository before and after a command: its refs, stashes, index and changed files.

A file that git has is not looked at beforehand. What it was is read from the old commit afterwards.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from jevtui.saving.contents import blob_version, is_folder, look
from jevtui.saving.git import Git, GitFailed, pathspecs
from jevtui.saving.model import ABSENT, Area, Entry, Item, Repository, State, Version
from jevtui.saving.threads import meanwhile

# Refs under this name keep saved commits from git's clean-up. They are not branches or tags.
PINS = "refs/jevtui"
USUAL_REFS = ("refs/heads", "refs/tags", "refs/notes", "refs/stash")
_NOT_OWN = (f"{PINS}/", "refs/remotes/", "refs/prefetch/")
# What git keeps of a merge, rebase or cherry-pick that is under way.
_UNDER_WAY = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
_NO_FILE, _TREE, _SUBMODULE = "000000", "040000", "160000"
# A fetch may bring a commit that tracks an ignored file. Such files up to this size are saved.
_LOOSE_FILE_BYTES = 2**20
# Past this many, the paths that a commit adds are found afterwards, which misses a stash's.
_NEW_PATHS_NOTED = 2000
FETCHED = "FETCH_HEAD"

# Keeps objects of the repository at a path from git's clean-up.
Pin = Callable[[str, set[str]], None]


class Snapshot(NamedTuple):
    """Made of what JSON keeps, because it is stored until the call ends."""

    head: str
    refs: dict[str, str]
    # Each stash's commit and message, oldest first.
    stashes: dict[str, str]
    # For each file that differs from HEAD: "mode id" there, and its lines in the index.
    dirty: dict[str, tuple[str, str]]
    untracked: list[str]


def take_snapshot(git: Git, scope: Repository, pin: Pin | None = None) -> Snapshot:
    """`pin` is given the objects that the command may leave unreachable."""
    dirty, untracked = meanwhile(_dirty, git, scope), meanwhile(_untracked, git, scope)
    refs, head = read_refs(git, every_kind=scope.drops_refs)
    stashes = read_stashes(git) if refs.pop("refs/stash", None) else {}
    if pin:
        branches = {each for name, each in refs.items() if name.startswith("refs/heads/")}
        pin(git.root, {head, *stashes, *(branches if scope.drops_refs else ())} - {""})
        pin(git.root, _staged_tree(git, dirty.result()))
    return Snapshot(head, refs, stashes, dirty.result(), untracked.result())


def read_refs(git: Git, *, every_kind: bool) -> tuple[dict[str, str], str]:
    """The refs that are this repository's own, and HEAD's commit if it has one."""
    usual = () if every_kind else USUAL_REFS
    listing = [
        line
        for line in git.lines("for-each-ref", "--format=%(HEAD)%(refname) %(objectname)", *usual)
        if not line.startswith(_NOT_OWN, 1)
    ]
    refs = {line[1:].partition(" ")[0]: line.rpartition(" ")[2] for line in listing}
    if branch := next((line[1:].partition(" ")[0] for line in listing if line[0] == "*"), None):
        return refs | {"HEAD": f"ref: {branch}"}, refs[branch]
    if commits := _commits(git, ["HEAD"]):
        return refs | {"HEAD": commits[0]}, commits[0]
    return refs | {"HEAD": f"ref: {git.lines('symbolic-ref', 'HEAD')[0]}"}, ""


def read_stashes(git: Git) -> dict[str, str]:
    listing = git.fields(
        *("log", "-g", "-z", "--no-show-signature", "--format=%H %gs"),
        *("--ignore-missing", "refs/stash", "--"),
    )
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in reversed(listing)}


def _dirty(git: Git, scope: Repository) -> dict[str, tuple[str, str]]:
    dirty: dict[str, tuple[str, str]] = {}
    if not scope.changes_index:
        return dirty
    for line in git.status("--untracked-files=no", *pathspecs(scope.within)):
        if line[0] == "1":
            _, _, _, head_mode, mode, _, head_blob, blob, name = line.split(" ", 8)
            dirty[name] = (f"{head_mode} {head_blob}", _index_line(f"{mode} {blob}"))
        elif line[0] == "u":
            *fields, name = line.split(" ", 10)
            stages = [f"{fields[3 + stage]} {fields[7 + stage]}" for stage in range(3)]
            lines = (_index_line(each, stage) for stage, each in enumerate(stages, 1))
            dirty[name] = (stages[1], "".join(lines))
    return dirty


def has_versions_only_staged(git: Git) -> bool:
    """Whether the index has a version of some file that is in neither HEAD nor the work tree."""
    within: list[str] = []
    # This reads no file, and seldom finds any. It fails before the first commit.
    with suppress(GitFailed):
        options = ("-z", "--cached", "--name-only", "--diff-filter=AMT", "--ignore-submodules")
        if not (names := git.fields("diff-index", *options, "HEAD", "--")):
            return False
        within = pathspecs(f"{git.root}/{name}" for name in names)
    lines = git.status("--untracked-files=no", *within)
    return any(line[0] == "1" and line[2] in "AMT" and line[3] != "." for line in lines)


def _index_line(mode_and_blob: str, stage: int = 0) -> str:
    return "" if mode_and_blob.startswith(_NO_FILE) else f"{mode_and_blob} {stage}\n"


def _untracked(git: Git, scope: Repository) -> list[str]:
    if not (scope.takes_untracked or scope.takes_ignored):
        return []
    options = ["--directory"] if scope.takes_ignored else ["--exclude-standard"]
    names = git.fields("ls-files", "-z", "--others", *options, *pathspecs(scope.within))
    return [name.rstrip("/") for name in names]


def paths_at_risk(git: Git, scope: Repository, snapshot: Snapshot) -> list[str]:
    """The paths whose contents git could not bring back."""
    if not scope.changes_files:
        return []
    names = {*snapshot.dirty, *snapshot.untracked}
    for commit in set(_commits(git, _spellings(scope.revisions, git))) - {snapshot.head}:
        changed = _changed(git, scope, snapshot.head, commit)
        added = {name: new for name, (old, new) in changed.items() if old.startswith(_NO_FILE)}
        for name, new in added.items():
            status = look(f"{git.root}/{name}")
            # A folder that the commit adds harms nothing in a folder of that name.
            is_harmless = is_folder(status) and new.startswith((_TREE, _SUBMODULE))
            if not is_harmless and (status or len(added) <= _NEW_PATHS_NOTED):
                names.add(name)
    paths = [os.path.normpath(f"{git.root}/{name}") for name in names]
    if FETCHED in scope.revisions:
        paths += _loose_ignored_files(git)
    return paths + [f"{git.folder}/{name}" for name in _UNDER_WAY]


def untracked_folders(git: Git, scope: Repository) -> list[str]:
    """Git removes these with the untracked files in them, and lists no empty one by itself."""
    if scope.takes_ignored or not scope.takes_untracked:
        return []
    options = ("--others", "--directory", "--exclude-standard")
    names = git.fields("ls-files", "-z", *options, *pathspecs(scope.within))
    return [os.path.normpath(f"{git.root}/{name}") for name in names if name.endswith("/")]


def _spellings(revisions: tuple[str, ...], git: Git) -> list[str]:
    """`git checkout x` also takes `-` for the last branch, and a remote's branch of that name."""
    if not revisions:
        return []
    remotes = {key[7:-4] for key in git.settings if key[:7] == "remote." and key[-4:] == ".url"}
    spelled = ["@{-1}" if word == "-" else word for word in revisions if word.isprintable()]
    return spelled + [f"refs/remotes/{remote}/{word}" for remote in remotes for word in spelled]


def _commits(git: Git, words: list[str]) -> list[str]:
    if not words:
        return []
    feed = "".join(f"{word}^{{commit}}\n" for word in words)
    try:
        lines = git.lines("cat-file", "--batch-check=%(objectname)", feed=feed)
    except GitFailed:
        # One word, such as `@{u}` with no upstream, can stop git before it reads the others.
        return [each for word in words for each in _commits(git, [word])] if words[1:] else []
    return [line for line in lines if " " not in line]


def _loose_ignored_files(git: Git) -> Iterator[str]:
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    for name in git.fields("ls-files", "-z", *options):
        with suppress(OSError):
            path = f"{git.root}/{name}"
            if not name.endswith("/") and os.lstat(path).st_size <= _LOOSE_FILE_BYTES:
                yield path


def _changed(git: Git, scope: Repository, old: str, new: str) -> dict[str, tuple[str, str]]:
    """The "mode id" in each commit of every file that differs, and of folders that come or go."""
    if old == new:
        return {}
    trees = [each or git.lines("hash-object", "-t", "tree", "--stdin")[0] for each in (old, new)]
    fields = git.fields(
        "diff-tree", "-r", "-t", "-z", "--no-renames", *trees, *pathspecs(scope.within)
    )
    changed: dict[str, tuple[str, str]] = {}
    for line, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = line[1:].split(" ")
        # A file that becomes a folder, or the reverse, has two lines. The file's counts.
        if name not in changed or _TREE not in (old_mode, new_mode):
            changed[name] = (f"{old_mode} {old_id}", f"{new_mode} {new_id}")
    return changed


def _staged_tree(git: Git, dirty: dict[str, tuple[str, str]]) -> set[str]:
    """A tree of the blobs that only the index has, if there are any, so that one ref keeps all."""
    staged = {
        line.split(" ")[1]
        for in_head, lines in dirty.values()
        for line in lines.splitlines()
        if not line.startswith((in_head, _SUBMODULE))
    }
    feed = "".join(f"100644 blob {blob}\t{blob}\n" for blob in staged)
    return set(git.lines("mktree", "--missing", feed=feed)) if staged else set()


def compare(
    git: Git, scope: Repository, old: Snapshot
) -> tuple[list[Entry], dict[str, Version], dict[str, Version]]:
    """What changed of git's own; and what git says of the files that may have, then and now."""
    new = take_snapshot(git, scope)
    committed = _changed(git, scope, old.head, new.head) if scope.changes_index else {}
    values = [
        (area, name, was.get(name), now.get(name))
        for area, was, now in (
            (Area.REF, old.refs, new.refs),
            (Area.STASH, _numbered(old.stashes), _numbered(new.stashes)),
        )
        for name in was.keys() | now.keys()
        if area is Area.REF or (name in was) != (name in now)
    ]
    before = {f"{git.root}/{name}": ABSENT for name in {*new.untracked} - {*old.untracked}}
    after: dict[str, Version] = {}
    for name in committed.keys() | old.dirty.keys() | new.dirty.keys():
        in_old, in_new = committed.get(name) or ((old.dirty.get(name) or new.dirty[name])[0],) * 2
        staged_then, staged_now = (
            snapshot.dirty[name][1] if name in snapshot.dirty else _index_line(in_head)
            for snapshot, in_head in ((old, in_old), (new, in_new))
        )
        staged_then, staged_now = (
            "" if each.startswith(_TREE) else each for each in (staged_then, staged_now)
        )
        values.append((Area.INDEX, name, staged_then or None, staged_now or None))
        if not scope.changes_files:
            continue
        path = f"{git.root}/{name}"
        if in_old.startswith(_NO_FILE) and not in_new.startswith(_SUBMODULE):
            before[path] = ABSENT
        elif not in_old.startswith((_NO_FILE, _TREE, _SUBMODULE)):
            before[path] = blob_version(git.root, *in_old.split(" "))
        if name not in new.dirty and not in_new.startswith((_NO_FILE, _TREE, _SUBMODULE)):
            after[path] = blob_version(git.root, *in_new.split(" "))
    entries = [
        Entry(Item(git.root, area, name), value(was), value(now))
        for area, name, was, now in values
        if was != now
    ]
    return entries, before, after


def _numbered(stashes: dict[str, str]) -> dict[str, str]:
    """With its place in the list, so that several are put back in their order."""
    return {commit: f"{number:06} {stashes[commit]}" for number, commit in enumerate(stashes)}


def value(text: str | None) -> Version:
    return ABSENT if text is None else Version(State.VALUE, os.fsencode(text))


def current_values(root: str, items: list[Item]) -> dict[Item, Version]:
    git = Git(root)
    areas = {item.area for item in items}
    found = {
        Area.REF: read_refs(git, every_kind=True)[0] if Area.REF in areas else {},
        Area.STASH: _numbered(read_stashes(git)) if Area.STASH in areas else {},
        Area.INDEX: {},
    }
    if staged := [f"{root}/{item.name}" for item in items if item.area is Area.INDEX]:
        for line in git.fields("ls-files", "-z", "--stage", *pathspecs(staged)):
            fields, _, name = line.partition("\t")
            found[Area.INDEX][name] = f"{found[Area.INDEX].get(name, '')}{fields}\n"
    return {item: value(found[item.area].get(item.name)) for item in items}


def restore_values(root: str, entries: list[Entry]) -> None:
    git = Git(root)
    wanted = {
        area: {e.item.name: os.fsdecode(e.before.data) for e in entries if e.item.area is area}
        for area in Area
    }
    if wanted[Area.INDEX]:
        nothing = "0" * (64 if git.settings.get("extensions.objectformat") == "sha256" else 40)
        feed = [f"0 {nothing}\t{name}\0" for name in wanted[Area.INDEX]]
        feed += [
            f"{line}\t{name}\0"
            for name, lines in wanted[Area.INDEX].items()
            for line in lines.splitlines()
        ]
        git.run("update-index", "-z", "--index-info", feed="".join(feed))
    # Deletions come first, since a branch `a/b` is in the way of a branch `a`.
    for name, target in sorted(wanted[Area.REF].items(), key=lambda pair: bool(pair[1])):
        if target.startswith("ref: "):
            git.run("symbolic-ref", "-m", "jevtui undo", name, target.removeprefix("ref: "))
        else:
            update = (name, target) if target else ("-d", name)
            git.run("update-ref", "-m", "jevtui undo", "--no-deref", *update)
    for commit, numbered in sorted(wanted[Area.STASH].items(), key=lambda pair: pair[1]):
        if numbered:
            git.run("stash", "store", "-m", numbered.partition(" ")[2], commit)
        else:
            position = [*reversed(read_stashes(git))].index(commit)
            git.run("stash", "drop", "-q", f"stash@{{{position}}}")
