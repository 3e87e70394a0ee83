"""Puts sessions in a throwaway user's OpenCode storage."""

import time
from contextlib import closing

from jevtui.demo.store import Store


def store(user, *messages, session="session", title="Tidy the sources", parent=None):
    with closing(Store(user.locations.opencode_storage)) as storage:
        storage.begin(session, title, user.project, int(time.time() * 1000), parent)
        storage.add(session, *messages)
