"""For a host that cannot choose a shell for one call: a shell for all, which hands some over."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from jevtui.files import replace_whole
from jevtui.sandbox.folders import name_for

_UNFIT_FOR_THE_AGENT = ("fish", "nu")


def chosen(configured: str, environment: Mapping[str, str]) -> str:
    """The path of the shell that OpenCode would run the agent's commands in."""
    wanted = configured or environment.get("SHELL", "")
    for name in (wanted, "bash"):
        found = name and shutil.which(name, path=environment.get("PATH"))
        if found and os.path.basename(found) not in _UNFIT_FOR_THE_AGENT:
            return found
    return "/bin/sh"


def write_stand_in(folder: Path, configured: str, environment: Mapping[str, str]) -> str:
    """It has the real shell's name, since OpenCode tells a shell's syntax by that."""
    shell = chosen(configured, environment)
    stand_in = folder / name_for(shell) / os.path.basename(shell)
    script = (
        "#!/bin/sh\n"
        "# Written by jevtui. A call that is to be contained names its launcher.\n"
        '[ -z "$JEVTUI_LAUNCHER" ] || exec "$JEVTUI_LAUNCHER" "$@"\n'
        f'exec {shlex.quote(shell)} "$@"\n'
    )
    if not stand_in.exists() or stand_in.read_text() != script:
        replace_whole(stand_in, script)
    stand_in.chmod(0o700)
    return str(stand_in)
