"""How much jevtui keeps of what calls overwrite and delete."""

from pydantic import Field

from jevtui.settings.table import Table


class Saving(Table):
    keep_days: float = Field(
        default=14, gt=0, le=36_500, description="Days for which a call can be undone."
    )
    max_megabytes: float = Field(
        default=2000, gt=0, le=10**9, description="The size of all saved copies together."
    )
    max_call_megabytes: float = Field(
        default=500, gt=0, le=10**9, description="A call that needs more saved is held."
    )
