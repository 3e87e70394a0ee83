"""The messages of routing. A model's name is `provider/model`."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, field_validator

from jevtui.protocol.messages import Message, Origin

Dollars = Annotated[float, Field(allow_inf_nan=False)]


class RoutingOffer(Message):
    """What routing is switched on for, in one workspace."""

    # The Auto entry's name in the model picker. None while it is off.
    name: str | None
    effort: bool
    # For the plugin to fall back on, in order, when it cannot reach the engine.
    reserves: list[str]


class Pick(Message):
    model_config = ConfigDict(frozen=True)

    model: str
    # None leaves it to the model.
    effort: str | None = None

    def __str__(self) -> str:
        return f"{self.model}#{self.effort}" if self.effort else self.model


# The entry in the host's model picker.
AUTO = Pick(model="jevtui/auto")


class Price(Message):
    """For a million tokens, in a request of more than `above` tokens."""

    above: int = 0
    input: Dollars
    output: Dollars
    # Zero if the model has no such price.
    cache_read: Dollars = 0
    cache_write: Dollars = 0


class CatalogModel(Message):
    model: str
    # Neither disabled nor deprecated.
    is_current: bool = True
    calls_tools: bool = True
    reads_images: bool = True
    efforts: tuple[str, ...] = ()
    # The most tokens that a request may hold. Zero if that is not known.
    window: int = 0
    prices: tuple[Price, ...] = ()

    @field_validator("prices")
    @classmethod
    def _known(cls, prices: tuple[Price, ...]) -> tuple[Price, ...]:
        """A router's price is given as negative, because it varies."""
        return tuple(p for p in prices if min(p.input, p.output, p.cache_read, p.cache_write) >= 0)


class Turn(Origin):
    # None is Auto.
    selected: Pick | None = None
    # Empty if no prompt started the turn.
    prompt: str = ""
    previous_reply: str = ""
    has_images: bool = False
    # Whether the prompt joins a turn that is running on `last`.
    is_running: bool = False
    # The last real model that the session ran on, and the host's default one.
    last: Pick | None = None
    default: str | None = None
    # The conversation with the prompt, and the part that `last` was sent `idle_seconds` ago.
    tokens: int = Field(default=0, ge=0)
    sent_tokens: int = Field(default=0, ge=0)
    idle_seconds: float = 0
    # The picks that have failed in this turn, oldest first.
    failed: tuple[Pick, ...] = ()
    catalog: tuple[CatalogModel, ...]


class RoutePlan(Pick):
    """The model and effort that a turn runs on."""

    # Where the session returns when the turn ends, unless the person has moved it since.
    rest_on: Pick | None = None
    failed: tuple[Pick, ...] = ()
    # What takes the turn up again, if the failure has ended it.
    resume: str = ""

    @property
    def pick(self) -> Pick:
        return Pick(model=self.model, effort=self.effort)


class Failure(Message):
    # None is the model that the session is on.
    pick: Pick | None = None
    cause: Literal["interrupted", "overflow", "filter", "other"] = "other"
    attempt: int = 1
    # Whether the host would try the same model again.
    will_retry: bool = False


class RouteRequest(Turn):
    """A turn as the host sees it: `selected` is the model that the session is on."""

    # The session's last plan, without `restOn` if its turn has ended.
    previous: RoutePlan | None = None
    failure: Failure | None = None
    # Of the prompt, and of the conversation beyond `sent_tokens`. It replaces `tokens`.
    characters: int | None = Field(default=None, ge=0)
    # The media type or the name of each file in the conversation.
    attachments: tuple[str, ...] = ()
