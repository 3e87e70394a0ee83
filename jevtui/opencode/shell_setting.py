"""The shell that OpenCode would use in a folder, for when OpenCode is not there to say."""

import os
from pathlib import Path

from jevtui.files import read_exactly
from jevtui.locations import Locations, opencode_configs
from jevtui.opencode.project_config import project_configs


def shell_in(directory: Path, locations: Locations) -> str:
    configs = [*opencode_configs(locations.opencode_config), *project_configs(directory, locations)]
    for path in reversed(configs):
        if '"shell"' in read_exactly(path):
            # Imported late: it builds its grammar at import.
            from jevtui.jsonc import Document

            if isinstance(shell := Document.read(path).value.get("shell"), str) and shell:
                return shell
    return os.environ.get("SHELL", "")
