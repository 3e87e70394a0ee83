"""What waits for the person: a request to approve, or the agent's questions."""

from typing import NamedTuple, Self

from jevtui.protocol.cards import AnyCard
from jevtui.protocol.guards import Questionnaire


class Waiting(NamedTuple):
    id: str
    session: str
    project: str
    # ask, hold, or late for a hold that timed out.
    state: str
    action: str
    text: str
    source: AnyCard

    @classmethod
    def of(cls, source: AnyCard) -> Self:
        if isinstance(source, Questionnaire):
            text = source.queries[0].text
            return cls(source.id, source.session, source.workspace, "ask", "question", text, source)
        verdict = source.verdict
        state = "late" if source.timed_out else verdict.effect
        return cls(
            verdict.id, verdict.session, verdict.project, state, verdict.action, source.text, source
        )
