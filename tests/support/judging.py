"""The judges in this process, with stand-ins for OpenCode's plugin and its logins."""

import asyncio
import json
import os
import sqlite3
from contextlib import aclosing, closing

from jevtui.judge.cache import ReplyCache
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.judges import Judges
from jevtui.judge.questions import Noul
from jevtui.settings.loading import LiveSettings


def judges_of(user):
    return aclosing(Judges(user.locations, LiveSettings(user.locations.config), ReplyCache()))


def is_it(state="text", **options):
    return Inquiry(state, Questions({"yes": Noul(instructions="Is it?")}), **options)


def log_in(user, name, *, active=True, **value):
    """Adds an account as OpenCode 2 does."""
    user.locations.opencode_data.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(user.locations.opencode_storage)) as store, store:
        store.execute(
            "CREATE TABLE IF NOT EXISTS credential (integration_id, value, active, time_created)"
        )
        if active:
            store.execute("UPDATE credential SET active = 0 WHERE integration_id = ?", [name])
        store.execute(
            "INSERT INTO credential SELECT ?, ?, ?, count(*) FROM credential",
            [name, json.dumps(value), active],
        )


def add_provider(user, name, **settings):
    config = {"providers": {name: {"settings": settings}}}
    user.write(user.locations.opencode_config / "opencode.json", json.dumps(config))


class PluginDouble:
    def __init__(self, pid=None):
        self.pid, self.is_closed = pid or os.getpid(), False
        self.notices, self.calls = [], []
        # None never answers.
        self.reply = {"text": '{"yes": 0.8}'}
        self.on_call = lambda: None

    def notify(self, method, params):
        assert method == "notice"
        self.notices.append(params)

    async def call(self, method, params):
        self.calls.append((method, params))
        self.on_call()
        return self.reply or await asyncio.Future()
