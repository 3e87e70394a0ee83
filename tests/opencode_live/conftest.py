"""The real OpenCode, with the plugin installed and a scripted chat model behind it."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.chat_model import LAST_WORDS, ChatModel
from tests.support.hosts import V2
from tests.support.terminal import Terminal
from tests.support.user import eventually, free_port

OPENCODE = V2.program
IN_CI = bool(os.environ.get("CI"))


def require(is_there, reason):
    if not is_there:
        (pytest.fail if IN_CI else pytest.skip)(reason)


class OpenCode:
    def __init__(self, user, model, cleanup, host=V2):
        reason = "OpenCode is not installed: `make test` does that, and needs npm"
        require(host.program.exists(), reason)
        self.user, self.model, self.host, self._cleanup = user, model, host, cleanup
        self._should_fork_engine = True
        model.translate = host.step
        host.prepare(user)

    def install(self, *options, **config):
        path = self.user.locations.opencode_config / "opencode.json"
        config = self.host.config(self.model.opencode_config | config)
        self.user.write(path, json.dumps(config, indent=2))
        self.user.jevtui("install", "--yes", *options, check=True)

    def leave_the_engine_to_the_plugin(self):
        self._should_fork_engine = False

    def _fork_engine(self):
        """Saves a second a test. Only the first engine: the plugin starts any later one."""
        if self._should_fork_engine:
            self._should_fork_engine = False
            self.user.jevtui("engine", "start", check=True)

    def upgrade(self):
        self.host, self.model.translate = V2, V2.step
        self.install()

    def start(self, *steps, options=("--auto",), task="Do the steps.", shared=False):
        self.model.steps.extend(steps)
        self._fork_engine()
        process = subprocess.Popen(
            [self.host.program, "run", *(() if shared else self.host.own_server), *options],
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

    def start_engine_with(self, *command):
        self.leave_the_engine_to_the_plugin()
        self.user.set_engine_command(*command)

    def serve(self):
        self._fork_engine()
        return self._cleanup.enter_context(self.host.server(self.user, self.host.program))

    def start_service(self):
        """Not on its usual port, where the developer's own may be."""
        service = (self.host.program, "service")
        self.user.run(*service, "set", "port", str(free_port()), check=True)
        # After its clients have closed, since each would start it again.
        self._cleanup.callback(self.user.run, *service, "stop")
        self.user.run(*service, "start", check=True)

    def terminal(self, *argv, **size):
        require(shutil.which("tmux"), "tmux is not installed")
        self._fork_engine()
        terminal = Terminal(self.user, *argv, **size)
        self._cleanup.callback(terminal.close)
        return terminal

    def dashboard(self):
        terminal = self.terminal("jevtui", columns=60)
        terminal.wait_for("trusted")
        return terminal

    def tui(self, **size):
        terminal = self.terminal(self.host.program, *self.host.own_server, **size)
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
def host():
    """The marks in `tests.support.hosts` override it."""
    return V2


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model


@pytest.fixture
def opencode(user, model, host):
    user.commit_all()
    with ExitStack() as cleanup:
        opencode = OpenCode(user, model, cleanup, host)
        opencode.install()
        yield opencode
