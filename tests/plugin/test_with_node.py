"""Runs the plugin's own tests, which need Node.js and no OpenCode."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.opencode_live.conftest import require


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name
)
def test_the_plugin(script):
    require(shutil.which("node"), "Node.js is not installed")

    done = subprocess.run(["node", script], capture_output=True, text=True, timeout=90)

    assert done.returncode == 0, done.stdout + done.stderr
