"""Tells a key that the person means from text that was meant for the pane beside this one.

Every key that types a character is held back until it has proved to stand alone. A new binding
needs nothing to be protected. One that only moves or shows something opts out with `instant`.
"""

from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import Any, NamedTuple

from textual.binding import Binding

INSTANT = "instant"


def instant(key: str, action: str, description: str, **options: Any) -> Binding:
    """A binding that acts at once, because a stray press of it changes nothing that lasts."""
    return Binding(key, action, description, id=INSTANT, **options)


class Pace(NamedTuple):
    """In seconds."""

    # A key stands alone if no character comes this long before it, or this long after it.
    quiet_before: float = 1.0
    quiet_after: float = 0.6
    # What a key acts on must have been on the screen for this long.
    reading: float = 0.5
    # Typing is over after a pause of this length.
    typing_pause: float = 2.0


class Press(Enum):
    """What becomes of a key."""

    ACTS = auto()
    # It acts after `quiet_after`, unless something else is pressed first.
    WAITS = auto()
    TOO_SOON = auto()
    TYPING = auto()


@dataclass
class KeyFilter:
    pace: Pace
    # When the last character came, and the last that was not an instant key.
    _last_character: float = -inf
    _last_text: float = -inf
    _typing_until: float = -inf

    def character(self, now: float, *, shown_at: float, is_instant: bool) -> Press:
        """`shown_at` is when the card, view or dialog that the key would act on appeared."""
        follows_character = now - self._last_character < self.pace.quiet_before
        self._last_character = now
        quiet = self.pace.quiet_after if is_instant else self.pace.quiet_before
        if now < self._typing_until or now - self._last_text < quiet:
            return self.text(now)
        if is_instant:
            return Press.ACTS
        self._last_text = now
        if follows_character or now - shown_at < self.pace.reading:
            return Press.TOO_SOON
        return Press.WAITS if self.pace.quiet_after else Press.ACTS

    def enter(self, now: float, *, dialog_shown_at: float | None) -> Press:
        """It ends a typed line, but it also confirms a dialog."""
        if now < self._typing_until or now - self._last_text < self.pace.quiet_after:
            return self.text(now)
        return Press.ACTS if dialog_shown_at is None else self.click(now, dialog_shown_at)

    def click(self, now: float, shown_at: float) -> Press:
        return Press.TOO_SOON if now - shown_at < self.pace.reading else Press.ACTS

    def text(self, now: float) -> Press:
        """Something that is known to be text, such as a paste."""
        self._last_character = self._last_text = now
        self._typing_until = now + self.pace.typing_pause
        return Press.TYPING

    def into_a_field(self, now: float) -> Press:
        """Typing that runs on after a field has closed is still typing."""
        self._last_character = now
        return Press.ACTS

    def escape(self) -> Press:
        self._typing_until = -inf
        return Press.ACTS
