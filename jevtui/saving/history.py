"""What the saved changes tell about a path."""

import os
from functools import cache
from typing import NamedTuple

from jevtui.saving.contents import is_folder, look, matches
from jevtui.saving.database import Database, decode
from jevtui.saving.model import CannotSave, State, Version
from jevtui.saving.survey import children


class _Event(NamedTuple):
    change: int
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

    @cache
    def is_move(change: int) -> bool:
        query = "SELECT 1 FROM entry WHERE change = ? AND area = 'file' AND after LIKE ? LIMIT 1"
        return bool(database.rows(query, change, f'["{State.ABSENT}"%'))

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
                return not is_move(event.change)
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


def _events(database: Database, path: str) -> dict[str, list[_Event]]:
    """By path, for those at or under this one, oldest first."""
    events: dict[str, list[_Event]] = {}
    if not database.path.exists():
        return events
    key = os.fsencode(path)
    for name, change, session, root, before, after in database.long_read(
        "SELECT path, id, session, root, before, after FROM entry INDEXED BY entry_path "
        "JOIN change ON id = change WHERE after IS NOT NULL AND area = 'file' "
        "AND path >= ?1 AND path < ?3 AND (path = ?1 OR path >= ?2) ORDER BY id",
        *(key, key + b"/", key + b"0"),
    ):
        event = _Event(change, root or session, decode(before), decode(after))
        events.setdefault(os.fsdecode(name), []).append(event)
    return events
