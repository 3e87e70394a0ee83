"""Tells the person of a fault that they can mend, once in a session."""

from collections import OrderedDict

from jevtui.judge.faults import ACTIONABLE, Fault, JudgeError
from jevtui.protocol.messages import Notice, Origin
from jevtui.protocol.methods import Caller

ALERTS_REMEMBERED = 4096


class Alerts:
    def __init__(self) -> None:
        self._given: OrderedDict[tuple[str, object, Fault], None] = OrderedDict()

    def give(
        self, title: str, error: JudgeError, judge: object, origin: Origin, caller: Caller
    ) -> None:
        """`judge` stands for how it is set up: a fault after a change is news again."""
        alert = origin.session, judge, error.fault
        if error.fault not in ACTIONABLE or alert in self._given:
            return
        self._given[alert] = None
        if len(self._given) > ALERTS_REMEMBERED:
            self._given.popitem(last=False)
        message = f"{error} Run `jevtui doctor`."
        caller.notify("notice", Notice(title=title, message=message, session=origin.session))
