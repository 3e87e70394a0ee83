"""The messages of routing. A model's name is `provider/model`."""

from typing import Annotated

from pydantic import ConfigDict, Field

from jevtui.protocol.messages import Message, Origin

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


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


class Turn(Origin):
    # What the person selected. None is Auto.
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
