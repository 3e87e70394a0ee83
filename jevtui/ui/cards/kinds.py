"""The kinds of card that the dashboard can show."""

from typing import Any

from jevtui.protocol.cards import AnyCard
from jevtui.ui.cards.approval import WaitingApproval
from jevtui.ui.cards.question import WaitingQuestion
from jevtui.ui.cards.review import WaitingReview
from jevtui.ui.cards.waiting import Waiting
from jevtui.ui.context import Context

_KINDS: dict[str, type[Waiting[Any]]] = {
    "approval": WaitingApproval,
    "changes": WaitingReview,
    "question": WaitingQuestion,
}


def waiting_for(card: AnyCard, context: Context) -> Waiting[Any]:
    return _KINDS[card.kind](card, context)
