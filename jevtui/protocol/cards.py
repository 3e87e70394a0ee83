"""The kinds of card in the inbox. Each has `kind`, `id`, `session` and `deadline`."""

from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from jevtui.protocol.contain import Review
from jevtui.protocol.guards import Questionnaire
from jevtui.protocol.messages import Card

AnyCard = Card | Questionnaire | Review


def topic_of(card: AnyCard) -> str:
    """A dashboard hears `TOPIC.opened` and `TOPIC.closed`, and can ignore kinds that it lacks."""
    return "card" if card.kind == "approval" else card.kind


def parse_card(data: object) -> AnyCard:
    return _adapter().validate_python(data)


@cache
def _adapter() -> TypeAdapter[AnyCard]:
    return TypeAdapter(Annotated[AnyCard, Field(discriminator="kind")])
