"""How the person is told that something waits."""

from typing import Literal

from pydantic import Field

from jevtui.settings.table import Table


class Notify(Table):
    terminal: Literal["auto", "osc9", "osc777", "osc99", "off"] = Field(
        default="auto",
        description="How the dashboard asks its terminal for a desktop notification.",
    )
    command: str = Field(
        default="",
        description="A shell command that the engine runs when something waits. It gets the text "
        "in `$JEVTUI_TITLE` and `$JEVTUI_TEXT`, and as JSON on standard input.",
    )
