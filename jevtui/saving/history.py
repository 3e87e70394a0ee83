"""What the saved changes tell about a path."""

import os
from functools import lru_cache
from typing import NamedTuple

from jevtui.saving.contents import is_folder, is_same, look, matches
from jevtui.saving.database import Database, decode
from jevtui.saving.model import AFTERMATH, Area, CannotSave, Entry, Item, State, Version
from jevtui.saving.survey import children


class _Event(NamedTuple):
    # Its id and time. Ids start again if the person deletes the store.
    change: tuple[int, int]
    tree: str
    before: Version
    after: Version


def written_in(database: Database, folder: str) -> set[str]:
    """The files that finished calls left at or under a path."""
    return {
        path
        for path, events in _events(database, folder).items()
        if events[-1].after.state not in (State.ABSENT, State.FOLDER)
    }


def is_made_by(database: Database, tree: str, path: str) -> bool:
    """Whether a session made all that is at the path, and nobody else has changed it since."""
    try:
        events = _events(database, path)
    except CannotSave:
        return False

    def is_made(each: str) -> bool:
        expected = None
        for event in reversed(events.get(each, [])):
            is_unbroken = (
                event.after[:2] == expected[:2]
                if expected
                else matches(each, look(each), event.after)
            )
            if event.tree != tree or not is_unbroken:
                return False
            if event.before.state is State.ABSENT:
                return not _is_move(database, event.change)
            expected = event.before
        return False

    waiting = [path]
    try:
        while waiting:
            # A folder holds no work of its own.
            if is_folder(look(each := waiting.pop())):
                waiting += children(each)
            elif not is_made(each):
                return False
    except OSError:
        return False
    return bool(events)


@lru_cache(maxsize=1000)
def _is_move(database: Database, change: tuple[int, int]) -> bool:
    """Whether the change also removed a file, whose content may be in those that it made."""
    query = "SELECT 1 FROM entry WHERE change = ? AND area = 'file' AND after LIKE ? LIMIT 1"
    return bool(database.rows(query, change[0], f'["{State.ABSENT}"%'))


def without_later_calls(database: Database, change: int, entries: list[Entry]) -> list[Entry]:
    """What differs from an old save, less what later calls are known to have done."""
    later: dict[Item, list[tuple[str, str]]] = {entry.item: [] for entry in entries}
    if not later:
        return entries
    for path, area, name, *sides in database.long_read(
        "SELECT path, area, name, before, after FROM change JOIN entry ON id = change "
        "WHERE id > ?1 AND stage = 'done' AND after IS NOT NULL AND undoes IS NOT ?1 "
        "AND call NOT LIKE ?2 ORDER BY id",
        *(change, f"%{AFTERMATH}"),
    ):
        if (item := Item(os.fsdecode(path), Area(area), os.fsdecode(name))) in later:
            later[item].append((sides[0], sides[1]))

    def unexplained(entry: Entry) -> Entry | None:
        """The first step from the saved version to today's that no call accounts for."""
        version = entry.before
        for before, after in later[entry.item]:
            if not is_same(database, version, found := decode(before)):
                return Entry(entry.item, version, found)
            version = decode(after)
        is_explained = later[entry.item] and is_same(database, version, entry.after)
        return None if is_explained else Entry(entry.item, version, entry.after)

    return list(filter(None, map(unexplained, entries)))


def _events(database: Database, path: str) -> dict[str, list[_Event]]:
    """By path, for those at or under this one, oldest first."""
    events: dict[str, list[_Event]] = {}
    if not database.exists():
        return events
    key = os.fsencode(path)
    for name, change, when, session, root, call, before, after in database.long_read(
        "SELECT path, id, time, session, root, call, before, after "
        "FROM entry INDEXED BY entry_path "
        "JOIN change ON id = change WHERE after IS NOT NULL AND area = 'file' "
        "AND path >= ?1 AND path < ?3 AND (path = ?1 OR path >= ?2) ORDER BY id",
        *(key, key + b"/", key + b"0"),
    ):
        # Anyone may have made the changes of an aftermath.
        tree = "" if call.endswith(AFTERMATH) else root or session
        event = _Event((change, when), tree, decode(before), decode(after))
        events.setdefault(os.fsdecode(name), []).append(event)
    return events
