"""The one way in which a command or the dashboard changes the config."""

import os

from pydantic_core import PydanticSerializationError

from jevtui.build import build_stamp
from jevtui.client.commands import call
from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.processes import require_person
from jevtui.protocol.config import Change, Edit


def edit_config(locations: Locations, edit: Edit) -> Change:
    """Through the engine, which then decides what waits afresh. Without one, nothing waits."""
    require_person(os.getpid())
    try:
        edit.model_dump_json()
    except PydanticSerializationError as error:
        raise JevtuiError("Nothing was changed: the change is not UTF-8 text.") from error
    if _engine_can_edit(locations):
        return Change.model_validate(call(locations, "config.edit", edit=edit))
    from jevtui.settings.editing import carry_out

    return carry_out(locations.config, edit)


def _engine_can_edit(locations: Locations) -> bool:
    """An older engine would refuse settings that are new, and another's may read another file."""
    try:
        status = call(locations, "engine.status")
    except JevtuiError:
        return False
    return bool(status["build"] >= build_stamp() and status["config"] == str(locations.config))
