"""The judge of a command that works without the engine."""

from jevtui.errors import JevtuiError
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.locations import Locations
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Settings


def settings_and_judges(locations: Locations) -> tuple[Settings, Judges]:
    """The answers are cached in memory only. The caller closes the judges."""
    live = LiveSettings(locations.config)
    if not (settings := live.current()):
        raise JevtuiError(live.problem)
    return settings, Judges(locations, live, ReplyCache())
