"""Gives the engine the judge's variables, which one started by OpenCode's service never saw."""

import os

from jevtui.client.commands import call
from jevtui.errors import JevtuiError
from jevtui.judge.providers import variables_read
from jevtui.locations import Locations
from jevtui.settings.loading import load_settings


def hand_over_variables(locations: Locations) -> bool:
    """Returns whether the engine now has all that this shell has. It keeps them in memory."""
    try:
        names = variables_read(load_settings(locations.config), locations)
        variables = {name: os.environ[name] for name in names if os.environ.get(name)}
        return not variables or bool(call(locations, "judge.adopt", variables=variables))
    except JevtuiError:
        return False
