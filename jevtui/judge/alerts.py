"""Tells the person of a fault that they can mend, once in a session."""

from cachetools import LRUCache

from jevtui.judge.faults import ACTIONABLE, Fault, JudgeError
from jevtui.protocol.messages import Notice, Origin
from jevtui.protocol.methods import Caller

ALERTS_REMEMBERED = 4096


class Alerts:
    def __init__(self) -> None:
        self._given = LRUCache[tuple[str, object, Fault], None](ALERTS_REMEMBERED)

    def give(
        self, title: str, error: JudgeError, judge: object, origin: Origin, caller: Caller
    ) -> None:
        """`judge` identifies the setup, so that a fault is reported again after it changes."""
        alert = origin.session, judge, error.fault
        if error.fault not in ACTIONABLE or alert in self._given:
            return
        self._given[alert] = None
        message = f"{error} Run `jevtui doctor`."
        caller.notify("notice", Notice(title=title, message=message, session=origin.session))
