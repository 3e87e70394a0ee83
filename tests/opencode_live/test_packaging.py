"""jevtui as a user installs it. These download its libraries anew: `make test-packaging`."""

import os
import subprocess

import psutil
import pytest

from jevtui import __version__
from jevtui.client.commands import running_pid
from tests.support.chat_model import shell
from tests.support.user import BIN, REPOSITORY

pytestmark = pytest.mark.packaging
# The real one, which says how to reach the package index.
ENVIRONMENT = dict(os.environ)
INSTALLERS = {
    "pipx": [BIN / "pipx", "install", "--backend", "pip"],
    "uv": [BIN / "uv", "tool", "install"],
}


@pytest.fixture(scope="module", params=["wheel", "git"])
def source(request, tmp_path_factory):
    if request.param == "git":
        return f"git+{REPOSITORY.as_uri()}"
    folder = tmp_path_factory.mktemp("dist")
    # With no `--wheel`, so that the wheel is built from the source archive.
    subprocess.run([BIN / "uv", "build", "--out-dir", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("installer", INSTALLERS)
def test_installed_it_runs_the_demo_and_holds_a_request(opencode, user, source, installer):
    opencode.leave_the_engine_to_the_plugin()
    tools, programs = user.home / "my tools", user.home / "bin"
    places = {"PIPX_HOME": user.home / "pipx", "UV_TOOL_DIR": tools}
    places |= {"PIPX_BIN_DIR": programs, "UV_TOOL_BIN_DIR": programs}
    argv = [*INSTALLERS[installer], "--python", BIN / "python", source]
    subprocess.run(argv, env=ENVIRONMENT | places, cwd=user.home, check=True)
    user.environment["PATH"] = user.environment["PATH"].replace(str(BIN), str(programs))
    assert __version__ in user.run("jevtui", "--version").stdout

    opencode.terminal("jevtui", "demo").wait_for("a approve")

    user.run("jevtui", "install", "--yes", check=True)
    turn = opencode.start(shell("touch ../approved"))
    held = opencode.waiting()
    assert str(user.home) in psutil.Process(running_pid(user.locations)).cmdline()[0]
    assert not (user.home / "approved").exists()
    user.run("jevtui", "approve", held["id"], check=True)
    turn.wait(60)
    assert (user.home / "approved").exists()
