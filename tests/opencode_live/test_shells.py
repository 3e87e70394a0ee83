"""A command is read as the shell that OpenCode runs it with would read it."""

import json
import shutil

import pytest

from tests.support.chat_model import shell
from tests.support.hosts import both_hosts


@both_hosts
@pytest.mark.parametrize("chosen_by", ["variable", "config"])
def test_what_only_zsh_would_write_outside_is_held(opencode, user, chosen_by):
    user.configure("[approvals]\nholdTimeout = { unattended = 0.3 }\n")
    user.jevtui("trust", check=True)
    user.environment["SHELL"] = shutil.which("zsh" if chosen_by == "variable" else "bash")
    if chosen_by == "config":
        user.write("opencode.json", json.dumps({"shell": shutil.which("zsh")}))

    held, version, _, stopped = opencode.run(
        shell("echo x >! ../outside"),
        shell("echo zsh $ZSH_VERSION"),
        shell("sleep 20 >/dev/null 2>&1 & echo $! > job.pid"),
        shell("kill $(cat job.pid) && echo stopped"),
    )

    assert "did not answer in time" in held
    assert not (user.home / "outside").exists()
    assert version.startswith("zsh 5")
    assert "stopped" in stopped
    assert opencode.log()[-3:] == [("allow", "local")] * 3


@both_hosts
def test_settings_that_a_formatter_would_run_are_not_written(opencode, user):
    user.configure("[approvals]\nholdTimeout = { unattended = 0.3 }\n")
    files = {
        "prettier.config.cjs": "module.exports = {}\n",
        "a/.prettierrc": '"own-settings"\n',
        "b/package.json": '{\n  "prettier": "./own.cjs"\n}\n',
        "c/.prettierrc": '{"tabWidth": 4}\n',
    }

    opencode.run(*(("write", {"path": path, "content": text}) for path, text in files.items()))

    assert [path for path in files if (user.project / path).exists()] == ["c/.prettierrc"]
