"""What the agent is told of a verdict, and the counts that decide when it is told to stop."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cachetools import LRUCache

from jevtui.features.sessions import MAX_SESSIONS
from jevtui.protocol.messages import Effect, Verdict
from jevtui.settings.models import Hint

DENIALS_IN_A_ROW = 3
DENIALS_IN_A_SESSION = 20
STOP = "You have been denied repeatedly. Stop, tell the user what you need, and wait for them."


@dataclass
class Tally:
    interruptions: int = 0
    _denials: int = 0
    _denials_in_a_row: int = 0
    _hints_given: set[str] = field(default_factory=set)

    def must_stop_after(self, verdict: Verdict) -> bool:
        """Count a verdict's outcome. A wait that nobody answered is not the agent's fault."""
        if verdict.effect == "allow":
            self._denials_in_a_row = 0
        if verdict.effect != "deny" or verdict.ending in ("timeout", "withdrawn"):
            return False
        self._denials += 1
        self._denials_in_a_row += 1
        return self._denials_in_a_row >= DENIALS_IN_A_ROW or self._denials >= DENIALS_IN_A_SESSION

    def new_hints(self, hints: Iterable[Hint], effect: Effect) -> tuple[str, ...]:
        texts = (getattr(hint, "ask" if effect == "hold" else effect) for hint in hints)
        fresh = tuple(dict.fromkeys(t for t in texts if t and t not in self._hints_given))
        self._hints_given.update(fresh)
        return fresh


class Tallies(LRUCache[str, Tally]):
    """By session. Each subagent has its own."""

    def __init__(self) -> None:
        super().__init__(MAX_SESSIONS)

    def __missing__(self, session: str) -> Tally:
        self[session] = tally = Tally()
        return tally


def message_for_agent(verdict: Verdict) -> str:
    if verdict.effect != "deny":
        return f"jevtui: {verdict.reason}"
    if verdict.ending == "timeout":
        return (
            f"jevtui held this for the user, who did not answer in time. {verdict.reason} "
            "Do not work around it. The user can allow your next try in the jevtui dashboard, "
            f"or with `jevtui approve {verdict.id}` in their own terminal."
        )
    if verdict.ending == "withdrawn":
        return f"jevtui: this did not run. {verdict.note}"
    if verdict.ending == "denied":
        said = f"They said: {verdict.note}" if verdict.note else verdict.reason
        return f"jevtui: the user denied this. {said}"
    return f"jevtui denied this. {verdict.reason} Do not work around it."
