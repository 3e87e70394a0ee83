"""The one way in which a command or the dashboard changes the config."""

import os

from jevtui.locations import Locations
from jevtui.processes import require_person
from jevtui.protocol.config import Change, Edit
from jevtui.settings.editing import carry_out


def edit_config(locations: Locations, edit: Edit) -> Change:
    require_person(os.getpid())
    return carry_out(locations.config, edit)
