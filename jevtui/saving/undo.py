"""Takes a change back, after saving what that replaces, so that it can be taken back in turn."""

import os
import stat
import threading
from collections.abc import Collection, Container
from contextlib import suppress
from typing import NamedTuple

from jevtui.errors import JevtuiError
from jevtui.saving.contents import is_folder, matches
from jevtui.saving.database import key_of
from jevtui.saving.git import GitFailed
from jevtui.saving.model import (
    Area,
    CannotSave,
    Change,
    Entry,
    Item,
    Repository,
    Scope,
    State,
    Version,
)
from jevtui.saving.outcome import look_directly
from jevtui.saving.repository import USUAL_REFS, current_values, restore_values
from jevtui.saving.restoring import restore_files
from jevtui.saving.store import Store

_ONE_AT_A_TIME = threading.Lock()


class Preview(NamedTuple):
    change: Change
    # What is not yet as it was before the call.
    entries: list[Entry]
    changed_since: set[Item]


class Undone(NamedTuple):
    preview: Preview
    # The change that takes this undo back, if it changed anything.
    redo: int | None
    failures: dict[Item, str]


def newest(store: Store, waiting: Container[tuple[str, str]] = ()) -> Change:
    """The last change, or the one whose undo was cut off. `waiting` calls have yet to run."""
    for change in store.changes():
        if not change.has_run(waiting):
            continue
        if change.undoes and not change.is_finished:
            target = store.change(change.undoes)
            if target and target.undoable:
                return target
        # An aftermath may be the person's own work, so it is chosen only if that cannot be lost.
        replaces_files = any(entry.after.state is not State.ABSENT for entry in change.undoable)
        if change.undoable and not (change.call.is_aftermath and replaces_files):
            return change
    raise JevtuiError("There is nothing to undo.")


def preview(store: Store, change_id: int | None, paths: Collection[str] = ()) -> Preview:
    """What undoing would do. With `paths`, only for the files at or under them."""
    change = newest(store) if change_id is None else store.change(change_id)
    if not change:
        raise JevtuiError(f"There is no change {change_id}. `jevtui changes` lists them.")
    if not entries_at(change.undoable, paths):
        place = f" at {', '.join(paths)}" if paths else ""
        raise JevtuiError(f"Change {change.id} has nothing left to undo{place}.")
    return preview_of(change, paths)


def preview_of(change: Change, paths: Collection[str] = ()) -> Preview:
    chosen = entries_at(change.undoable, paths)
    values: dict[Item, Version] = {}
    for root, entries in _by_repository(chosen).items():
        with suppress(GitFailed):
            values |= current_values(root, [entry.item for entry in entries])
    real_folders: dict[str, str] = {}

    def is_now(item: Item, version: Version) -> bool:
        if item.area is Area.STASH:
            return item in values and values[item].state is version.state
        if item.area is not Area.FILE:
            return values.get(item) == version
        with suppress(OSError):
            return matches(item.path, look_directly(item.path, real_folders), version)
        return False

    entries = [entry for entry in chosen if not is_now(entry.item, entry.before)]
    return Preview(change, entries, {e.item for e in entries if not is_now(e.item, e.after)})


def undo(store: Store, change_id: int | None, paths: Collection[str] = ()) -> Undone:
    with _ONE_AT_A_TIME:
        shown = preview(store, change_id, paths)
        change, entries = shown.change, shown.entries
        call = change.call._replace(id=call_id(change), subject=_subject(change))
        store.finish(call)
        _make_readable(entries)
        try:
            redo = store.save(call, _replaced(entries), undoes=change.id, any_size=True).change
        except CannotSave as error:
            message = f"Nothing was undone, because what it would replace cannot be saved: {error}."
            raise JevtuiError(message) from error
        files = {e.item.path: e.before for e in entries if e.item.area is Area.FILE}
        failures = {Item(p): cause for p, cause in restore_files(store.database, files).items()}
        for root, values in _by_repository(entries).items():
            try:
                restore_values(root, values)
            except GitFailed as error:
                failures |= {entry.item: str(error) for entry in values}
        chosen = entries_at(change.undoable, paths)
        _mark(store, change, [entry.item for entry in chosen if entry.item not in failures])
        store.finish(call)
        return Undone(shown, redo if store.change(redo) else None, failures)


def call_id(change: Change) -> str:
    """What the undo of a change is filed under."""
    return f"undo-{change.id}"


def entries_at(entries: list[Entry], paths: Collection[str]) -> list[Entry]:
    if not paths:
        return entries
    starts = tuple(os.path.join(path, "") for path in paths)
    return [
        entry
        for entry in entries
        if entry.item.area is Area.FILE
        and (
            f"{entry.item.path}/".startswith(starts)
            # The folders above a file come back with their own modes.
            or (
                entry.before.state is State.FOLDER
                and any(start.startswith(f"{entry.item.path}/") for start in starts)
            )
        )
    ]


def _by_repository(entries: list[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.item.area is not Area.FILE:
            groups.setdefault(entry.item.path, []).append(entry)
    return groups


def _make_readable(entries: list[Entry]) -> None:
    """What the call locked its owner out of could not be saved otherwise."""
    real_folders: dict[str, str] = {}
    for path in sorted(entry.item.path for entry in entries if entry.item.area is Area.FILE):
        if (status := look_directly(path, real_folders)) and not stat.S_ISLNK(status.st_mode):
            needed = os.R_OK | os.X_OK if is_folder(status) else os.R_OK
            if not os.access(path, needed):
                with suppress(OSError):
                    os.chmod(path, status.st_mode | needed << 6)


def _replaced(entries: list[Entry]) -> Scope:
    paths, shallow = [], []
    real_folders: dict[str, str] = {}
    for (path, area, _), before, _, _ in entries:
        if area is Area.FILE:
            keeps_contents = before.state in (State.ABSENT, State.FOLDER)
            if keeps_contents and is_folder(look_directly(path, real_folders)):
                shallow.append(path)
            else:
                paths.append(path)
    repositories = [
        Repository(
            root,
            changes_files=any(e.item.area is Area.INDEX for e in values),
            drops_refs=any(_is_unusual_ref(e.item) for e in values),
        )
        for root, values in _by_repository(entries).items()
        if os.path.lexists(f"{root}/.git")
    ]
    return Scope(tuple(paths), tuple(shallow), tuple(repositories))


def _is_unusual_ref(item: Item) -> bool:
    return item.area is Area.REF and not item.name.startswith(("HEAD", *USUAL_REFS))


def _subject(change: Change) -> str:
    subject = change.call.subject
    if change.undoes and subject.startswith("undo: "):
        return f"redo: {subject.removeprefix('undo: ')}"
    return f"undo: {subject.removeprefix('redo: ') if change.undoes else subject}"


def _mark(store: Store, change: Change, items: list[Item]) -> None:
    """To undo an undo puts the change behind it in force again, and so on down the chain."""
    target, is_undone = change.id, True
    while target:
        store.database.in_batches(
            "UPDATE entry SET undone = ? WHERE change = ? AND path = ? AND area = ? AND name = ?",
            [(is_undone, target, *key_of(item)) for item in items],
        )
        rows = store.database.rows("SELECT undoes FROM change WHERE id = ?", target)
        target, is_undone = rows[0][0] if rows else 0, not is_undone
