"""A dashboard under Textual's pilot, read as a person would read it."""

import asyncio
from contextlib import asynccontextmanager

from jevtui.client.commands import ensure_engine
from jevtui.ui.app import Dashboard
from jevtui.ui.context import Context
from jevtui.ui.keys import Pace
from tests.support.agent import until

NARROW, WIDE = (48, 34), (160, 40)
# A test presses keys faster than a person types. `test_stray_keys.py` has the real pace.
NO_WAITS = Pace(0, 0, 0, 0)
_ENDLESS = ("_watch", "_stay_connected")


@asynccontextmanager
async def dashboard(user, *keys, size=NARROW, pace=NO_WAITS):
    """Connected to the user's engine, with those keys pressed."""
    # Not by the dashboard: the process that tests fork from cannot start while Textual has stderr.
    await asyncio.to_thread(ensure_engine, user.locations)
    app = Dashboard(
        Context(user.locations, user.project, user.locations.opencode_storage, pace=pace)
    )
    async with app.run_test(size=size, notifications=True) as pilot:
        pane = Pane(pilot)
        await pane.shows("trusted")
        await pane.press(*keys)
        yield pane
        # A real exit cancels the workers and then removes the screens. `run_test` does the reverse.
        app.exit()
        await until(lambda: not app.is_running)


class Pane:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        """The screen, with each run of blanks as one space."""
        return "\n".join(" ".join(line.split()) for line in self.lines)

    async def shows(self, *texts, times=1):
        for text in texts:
            await self._until(lambda text=text: self.text.count(text) >= times, f"no {text!r}")

    async def hides(self, text):
        await self._until(lambda: text not in self.text, f"still {text!r}")

    async def settles(self):
        """Until nothing is being read, and the screen has stopped changing."""
        before = None

        async def is_still():
            nonlocal before
            await self.pilot.pause(0.08)
            earlier, before = before, self.lines
            workers = [w for w in self.app.workers if w.group != "dialog"]
            return before == earlier and all(w.name in _ENDLESS for w in workers)

        await self._until(is_still, "no rest")

    async def click(self, text, times=1):
        await self.shows(text)
        # Or the text may have moved by the time of the click.
        await self.settles()
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)

    async def _until(self, probe, complaint):
        try:
            await until(probe, every=0.03)
        except AssertionError:
            raise AssertionError(f"{complaint} on:\n{self.text}") from None
