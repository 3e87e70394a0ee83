"""A throwaway user: a home, a project, and jevtui's commands run in them."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from jevtui.client.commands import stop_engine
from jevtui.ledger.store import BATCH_SECONDS
from jevtui.locations import Locations
from tests.support.forking import run_command

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
WITHOUT_BUBBLEWRAP = Path(__file__).with_name("without_bubblewrap")


def eventually(probe, seconds=60):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def made_up_secret(prefix="ghp_"):
    """Built at run time, so that no secret-shaped text is committed."""
    return prefix + "Zq7" * 12


class User:
    def __init__(self, root):
        self.home = root.resolve() / "home"
        self.project = self.home / "project"
        (self.project / "src").mkdir(parents=True)
        (self.project / "src" / "app.py").write_text("print('hello')\n")
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{BIN}:{REPOSITORY / 'node_modules/.bin'}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }
        self.environment["PATH"] = f"{WITHOUT_BUBBLEWRAP}:{self.environment['PATH']}"
        with mock.patch.dict(os.environ, self.environment, clear=True):
            self.locations = Locations.from_environment()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        stop_engine(self.locations)

    def allow_bubblewrap(self):
        path = self.environment["PATH"].replace(f"{WITHOUT_BUBBLEWRAP}:", "")
        os.environ["PATH"] = self.environment["PATH"] = path

    def run(self, *argv, **options):
        options = {"cwd": self.project, "env": self.environment, "timeout": 90} | options
        return subprocess.run(argv, capture_output=True, text=True, **options)

    def jevtui(self, *arguments, **options):
        # What the system and Python know of a process's environment is what it started with.
        is_unforkable = self.environment.keys() & {"OPENCODE_SESSION_ID", "PYTHONPATH"}
        if is_unforkable or options.keys() - {"cwd", "input", "check", "timeout"}:
            return self.run(BIN / "jevtui", *arguments, **options)
        if arguments[:1] == ("log",):
            # A fork starts so fast that it would overtake the ledger's queue. No real command does.
            time.sleep(10 * BATCH_SECONDS)
        defaults = {"cwd": self.project, "env": self.environment, "timeout": 90}
        return run_command(arguments, **defaults | options)

    def start_engine(self):
        """From scratch, as users have it. A fork starts warm, and shares its memory."""
        self.run(BIN / "jevtui", "engine", "start", check=True)

    def set_engine_command(self, *command):
        """What the installed plugin runs to start the engine and learn its socket."""
        receipt = self.locations.plugin / "installation.json"
        receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"command": command}))

    def ledger_rows(self):
        """Each verdict in the ledger by its id, as the file has it at this moment."""
        with closing(sqlite3.connect(self.locations.ledger)) as ledger:
            ledger.row_factory = sqlite3.Row
            rows = ledger.execute("SELECT * FROM verdict ORDER BY time, rowid").fetchall()
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: dict(row) for row in rows}

    def json_lines(self, *arguments):
        done = self.jevtui(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def git(self, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        self.run("git", *identity, *arguments, check=True)

    def commit_all(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Save")

    def write(self, name, text=""):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, text):
        self.write(self.locations.config, text)

    def ask_about_markdown(self, more=""):
        rule = '[[approvals.permissions]]\naction = "edit"\nresource = "*.md"\neffect = "ask"\n'
        self.configure(f"{rule}{self.locations.config.read_text()}{more}")
