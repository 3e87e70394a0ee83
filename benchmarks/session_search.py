"""Times a search of one long session in the dashboard: `python -m benchmarks.session_search`.

The session has 20,000 messages and 125 MB of tool output, in OpenCode 2's layout. The dashboard
runs without a terminal. Each time goes from setting the search until a match is on the screen, or
until it says that there is none. The median of three counts, on a warm disk cache.
"""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from jevtui.demo.store import Store, called, said
from jevtui.ui.views.sessions import SessionsView
from tests.support.pane import WIDE, dashboard
from tests.support.user import User

MESSAGES = 20_000
# What each search is, its text, and what then shows.
SEARCHES = [
    ("in most messages", "compute", "make part_19999"),
    ("only in the newest message", "walrus", "Feed the walrus"),
    ("only in the oldest message", "narwhal", "Feed the narwhal"),
    ("also a word of the storage format", "completed", "Have you completed"),
    ("the same, only in the oldest message", "status", "Feed the narwhal"),
    ("a value of the storage format, and nowhere else", "text", "No message matches"),
    ("nowhere", "zebra", "No message matches"),
]


def fill(user: User) -> None:
    output = " ".join(f"value_{n} = compute({n}, options);" for n in range(190))
    calls = [
        called("shell", call=str(n), output=output, command=f"make part_{n}")
        for n in range(MESSAGES)
    ]
    calls.insert(MESSAGES - 500, said("Have you completed it?"))
    with closing(Store(user.locations.opencode_storage)) as store:
        store.begin("long", "A long session", user.project, int(time.time() * 1000))
        store.add("long", said("Feed the narwhal, and tell me its status."), *calls)
        store.add("long", said("Feed the walrus."), said("That is all."))


async def time_searches(user: User) -> None:
    async with dashboard(user, "2", size=WIDE) as pane:
        await pane.shows("That is all.")
        await pane.press("enter")
        view = pane.app.screen.query_one(SessionsView)
        for what, search, shown in SEARCHES:
            times = []
            for _ in range(3):
                view.set_search("That is all")
                await pane.hides("make part")
                await pane.settles()
                started = time.perf_counter()
                view.set_search(search)
                while shown not in pane.text:
                    await asyncio.sleep(0.01)
                times.append(time.perf_counter() - started)
            print(f"{statistics.median(times) * 1000:6.0f} ms  {what}")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        User(Path(folder)) as user,
        mock.patch.dict(os.environ, user.environment, clear=True),
    ):
        fill(user)
        asyncio.run(time_searches(user))


if __name__ == "__main__":
    main()
