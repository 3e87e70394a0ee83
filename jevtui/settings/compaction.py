"""The options of compaction."""

from pydantic import Field

from jevtui.settings.table import Switch


class Compaction(Switch):
    enabled: bool = Field(default=False, description="Whether old tool output is pruned.")
