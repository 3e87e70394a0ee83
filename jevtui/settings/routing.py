"""The options of routing: `[auto]` for the model and `[effort]` for its reasoning."""

from pydantic import Field

from jevtui.settings.table import Table


class Auto(Table):
    enable: bool = Field(default=False, description="Add Auto to OpenCode's model picker.")


class Effort(Table):
    auto: bool = Field(default=False, description="Choose each turn's reasoning effort.")
