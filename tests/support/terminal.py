"""A real terminal, by way of a tmux server of its own."""

import re
import shutil
import tempfile
import time
from contextlib import suppress

import psutil

from jevtui.ui.keys import Pace
from tests.support.user import eventually


class Terminal:
    def __init__(self, user, *argv, columns=110, rows=40):
        self._user = user
        self._folder = tempfile.mkdtemp(prefix="pane-")
        size = ("-x", str(columns), "-y", str(rows))
        self._tmux("-f", "/dev/null", "new-session", "-d", *size, "env", *argv)

    def _tmux(self, *arguments):
        return self._user.run("tmux", "-u", "-S", f"{self._folder}/socket", *arguments).stdout

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p").replace("\N{NO-BREAK SPACE}", " ")

    @property
    def process(self):
        return psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}")))

    @property
    def title(self):
        return self._tmux("display-message", "-p", "#{pane_title}")

    @property
    def colours(self):
        """Those on the screen that are not a grey."""
        codes = self._tmux("capture-pane", "-p", "-e")
        true = re.findall(r"[34]8;2;(\d+);(\d+);(\d+)", codes)
        # The palette's cube has a grey every 43 places, and a ramp of them follows it.
        indexed = [int(n) for n in re.findall(r"[34]8;5;(\d+)", codes)]
        return {rgb for rgb in true if len(set(rgb)) > 1} | {
            n for n in indexed if n < 232 and (n - 16) % 43
        }

    def wait_for(self, text, *, present=True):
        try:
            eventually(lambda: (text in self.screen) == present)
        except AssertionError:
            raise AssertionError(f"{text!r}, present={present}, on:\n{self.screen}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def decide(self, key):
        """Read what is on the dashboard, and then press a key that stands alone."""
        time.sleep(Pace().quiet_before)
        self.press(key)

    def type(self, text):
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)
        self.press("Enter")

    def close(self):
        """An OpenCode that took its time to end would start the engine again after the test."""
        hosts = []
        # There is no pane if its program has ended.
        with suppress(ValueError, psutil.Error):
            family = [pane := self.process, *pane.children(recursive=True)]
            hosts = [each for each in family if "opencode" in each.name()]
        self._tmux("kill-server")
        shutil.rmtree(self._folder)
        for host in hosts:
            with suppress(psutil.NoSuchProcess):
                host.kill()
