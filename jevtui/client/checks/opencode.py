"""Whether OpenCode is there, and loads the plugin."""

import os
import re
import subprocess
from collections.abc import Iterator

from jevtui.client.checks.check import Check, Situation
from jevtui.errors import JevtuiError
from jevtui.files import read_exactly
from jevtui.locations import Locations
from jevtui.opencode.catalog import opencode_program
from jevtui.opencode.config import unreviewed_actions
from jevtui.opencode.install import plugin_files, read_receipt

OLDEST_OPENCODE = (1, 19)
_REINSTALL = "Run `jevtui install`."


def check_opencode(situation: Situation) -> Iterator[Check]:
    yield _opencode()
    yield _plugin(situation.locations)


def _opencode() -> Check:
    get_it = "Install OpenCode: `npm install -g @opencode/cli`."
    if not (program := opencode_program()):
        return Check("OpenCode", "fault", "`opencode` is not on the PATH.", get_it)
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Check("OpenCode", "fault", f"{program} does not run: {error}", get_it)
    if not (version := re.search(r"(\d+)\.(\d+)\.\d+", said.stdout)):
        return Check("OpenCode", "fault", f"{program} does not say its version.", get_it)
    if (int(version[1]), int(version[2])) < OLDEST_OPENCODE:
        return Check(
            "OpenCode",
            "fault",
            f"Version {version[0]} is older than any that jevtui is tested with.",
            get_it,
        )
    return Check("OpenCode", "ok", f"{version[0]}, {program}")


def _plugin(locations: Locations) -> Check:
    folder = locations.abbreviate(locations.plugin)
    if not locations.has_plugin:
        return Check("plugin", "fault", "Not installed, so nothing is guarded.", _REINSTALL)
    try:
        receipt = read_receipt(locations)
        if not receipt or not os.access(receipt.command[0], os.X_OK):
            return Check("plugin", "fault", "It cannot find jevtui, so it denies all.", _REINSTALL)
        if any(read_exactly(path) != text for path, text in plugin_files(locations.plugin).items()):
            return Check("plugin", "fault", f"{folder} is from another version.", _REINSTALL)
        unreviewed = unreviewed_actions(locations.opencode_config)
    except JevtuiError as error:
        return Check("plugin", "fault", str(error))
    if unreviewed:
        text = f"{folder}, but what it cannot settle just runs, for {', '.join(unreviewed)}."
        mend = "To be asked, run `jevtui install` and drop any blanket allow of OpenCode's."
        return Check("plugin", "note", text, mend)
    return Check("plugin", "ok", folder)
