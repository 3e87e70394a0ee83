"""The shell that OpenCode would use in a folder, for when OpenCode is not there to say."""

import os
from pathlib import Path

from jevtui.files import read_exactly
from jevtui.jsonc import Document
from jevtui.locations import Locations, opencode_configs
from jevtui.opencode.project_config import project_configs


def shell_in(directory: Path, locations: Locations) -> str:
    configs = [*opencode_configs(locations.opencode_config), *project_configs(directory, locations)]
    for path in reversed(configs):
        shell = '"shell"' in read_exactly(path) and Document.read(path).value.get("shell")
        if shell and isinstance(shell, str):
            return shell
    return os.environ.get("SHELL", "")
