"""The messages about the judge: its health, its keys, and the chat model that stands in."""

from typing import Literal

from pydantic import Field

from jevtui.protocol.messages import Message


class PingQuery(Message):
    # Ask the chat model, and not Jev.
    fallback: bool = False


class Ping(Message):
    model: str
    ms: float
    # Where the key was found; empty if none was sent.
    key_source: str = ""


class JudgeLimit(Message):
    """How much of a request a server reads, as its token counts show."""

    # It `cuts` a request after `tokens`, `refuses` one that is too long, or `reads` at least
    # `tokens`. It is `unknown` if the server reports no usable counts.
    behaviour: Literal["cuts", "refuses", "reads", "unknown"]
    tokens: int = 0


class ShellVariables(Message):
    """The judge's variables in the person's shell, for an engine that was started without them."""

    variables: dict[str, str] = Field(repr=False)


class Generation(Message):
    """A prompt for one of the host's chat models, with no session and no tools."""

    provider: str
    model: str
    prompt: str
    # After this long the engine has stopped waiting, and the host may stop too.
    milliseconds: int = Field(default=60_000, gt=0)


class Generated(Message):
    text: str = ""
    error: str = ""
    # The provider's HTTP status, if it refused. 404 also stands for a model that the host lacks.
    status: int | None = None


class Renewal(Message):
    """Asks the host to renew a login's token in its own store. The token is not sent."""

    login: str
