import shutil
import sys

import pytest

PROBE = "import os, jevtui.processes as p; print(p.is_the_agents(os.getpid()))"


@pytest.mark.parametrize(("parent", "expected"), [("opencode-dev", "True"), ("editor", "False")])
def test_a_child_of_any_build_of_opencode_is_the_agents(user, parent, expected):
    shell = shutil.copy(shutil.which("bash"), user.home / parent)

    # With a second command, so that the shell stays as the parent.
    done = user.run(shell, "-c", '"$0" -c "$1"; true', sys.executable, PROBE)

    assert done.stdout.strip() == expected
