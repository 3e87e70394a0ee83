"""A real terminal, by way of a tmux server of its own."""

import shutil
import tempfile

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

    def wait_for(self, text, *, present=True):
        try:
            eventually(lambda: (text in self.screen) == present)
        except AssertionError:
            raise AssertionError(f"{text!r}, present={present}, on:\n{self.screen}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)
        self.press("Enter")

    def close(self):
        self._tmux("kill-server")
        shutil.rmtree(self._folder)
