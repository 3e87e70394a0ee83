"""The messages between the engine and a host's own terminal, which draws what it is sent."""

from typing import Literal

from pydantic import Field

from jevtui.protocol.messages import Message

Tone = Literal["plain", "strong", "muted", "success", "warning", "error"]


class View(Message):
    """Whose cards a terminal shows, and the room that it has for one."""

    # Those that the person types in. Each stands for its subagents too.
    sessions: frozenset[str]
    columns: int
    rows: int


class Line(Message):
    text: str
    tone: Tone = "plain"
    # Drawn before the text, muted, and padded already.
    label: str = ""


class Sheet(Message):
    """One page of a card, as safe plain text."""

    lines: list[Line]
    # The letters that, with Ctrl, belong to the card for now.
    keys: list[str]
    # A press must quote it. Only a client that reads what the engine sends can know it.
    ticket: str


class Press(Message):
    ticket: str
    key: str
    # Since the key or paste before it.
    quiet_ms: float = Field(ge=0)
    # What the person typed when asked for a reason.
    reason: str | None = None


class Pressed(Message):
    # If set, the terminal asks for a line of text under this title, and presses again with it.
    asks: str = ""
