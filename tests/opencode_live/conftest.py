"""The real OpenCode, with the plugin installed and a scripted chat model behind it."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.chat_model import LAST_WORDS, ChatModel
from tests.support.terminal import Terminal
from tests.support.user import REPOSITORY, eventually

OPENCODE = REPOSITORY / "node_modules/.bin/opencode"
IN_CI = bool(os.environ.get("CI"))


def require(is_there, reason):
    if not is_there:
        (pytest.fail if IN_CI else pytest.skip)(reason)


class OpenCode:
    def __init__(self, user, model, cleanup):
        self.user, self.model, self._cleanup = user, model, cleanup

    def install(self, *options, **config):
        path = self.user.locations.opencode_config / "opencode.json"
        self.user.write(path, json.dumps(self.model.opencode_config | config, indent=2))
        self.user.jevtui("install", "--yes", *options, check=True)

    def start(self, *steps, options=("--auto",), task="Do the steps."):
        self.model.steps.extend(steps)
        process = subprocess.Popen(
            [OPENCODE, "run", "--standalone", *options],
            cwd=self.user.project,
            env=self.user.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.terminate)
        with process.stdin:
            process.stdin.write(task.encode())
        return process

    def run(self, *steps, **how):
        """A whole turn with nobody at the terminal. Returns what the agent read."""
        self.start(*steps, **how).wait(90)
        return self.model.tool_results

    def terminal(self, *argv, **size):
        require(shutil.which("tmux"), "tmux is not installed")
        terminal = Terminal(self.user, *argv, **size)
        self._cleanup.callback(terminal.close)
        return terminal

    def dashboard(self):
        terminal = self.terminal("jevtui", columns=60)
        terminal.wait_for("trusted")
        return terminal

    def tui(self, **size):
        terminal = self.terminal(OPENCODE, "--standalone", **size)
        terminal.wait_for("Puppet")
        return terminal

    def prompt(self, tui, *steps):
        self.model.steps.extend(steps)
        tui.type("Do the steps.")

    def finish(self, tui):
        eventually(lambda: self.model.turns_finished)
        tui.wait_for(LAST_WORDS)
        return self.model.tool_results

    def waiting(self):
        return eventually(lambda: self.user.json_lines("pending"))[0]

    def log(self):
        return [(row["effect"], row["by"]) for row in self.user.json_lines("log")]


@pytest.fixture
def opencode(user):
    require(OPENCODE.exists(), "OpenCode is not installed: `make test` does that, and needs npm")
    user.commit_all()
    with ChatModel() as model, ExitStack() as cleanup:
        opencode = OpenCode(user, model, cleanup)
        opencode.install()
        yield opencode
