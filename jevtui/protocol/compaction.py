"""The parameters and results of the `compaction.*` methods."""

from typing import Any, Literal

from pydantic import Field

from jevtui.protocol.host_rules import HostRules
from jevtui.protocol.messages import Message, Origin


class Sized(Origin):
    # The model's, in tokens, if the host knows it.
    window: int | None = Field(default=None, ge=1)


class Moment(Sized):
    """Asks whether a pass is due, so that the history is sent only when it is."""

    at: Literal["request", "idle", "summary", "command"]
    # Of the history as the model would read it, with earlier cuts applied. At `idle` it may be
    # left out with the window: those of the session's last request count.
    characters: int = Field(default=0, ge=0)
    # The agent's rules, from a host that does not say whether the agent may use `jev_recall`.
    host_rules: HostRules | None = None


# At `off` the host applies no earlier cut either.
Due = Literal["now", "later", "off"]


class Text(Message):
    # A `summary` is what an earlier compaction left.
    role: Literal["user", "assistant", "summary"]
    text: str
    # The host puts this after the summary by itself.
    follows_summary: bool = False


class Result(Message):
    """A finished tool call."""

    role: Literal["tool"]
    id: str
    tool: str
    input: dict[str, Any] = Field(default={})
    output: str
    error: bool = False


class History(Sized):
    # Oldest first, with earlier cuts applied. A reply and its calls' results are one message.
    messages: list[list[Text | Result]]
    # If the first `start` messages were sent ahead, the id that they were sent under.
    upload: str = ""
    start: int = Field(default=0, ge=0)


class HistoryPart(Origin):
    """Messages that are sent ahead of a `History`."""

    messages: list[list[Text | Result]]
    upload: str = Field(min_length=1, max_length=100)
    start: int = Field(ge=0)


class SummaryRequest(History):
    # From `/jev-compact`, which never falls back on the host's summarizer.
    explicit: bool = False


class Cuts(Message):
    # The new outputs, by each result's place among the history's results.
    outputs: dict[int, str] = Field(default={})
    # The new inputs of calls that wrote files, by the same places.
    inputs: dict[int, dict[str, Any]] = Field(default={})


class SummaryReply(Cuts):
    """With no summary and no refusal, the host's summarizer runs on the cut history."""

    summary: str | None = None
    # Whether the summary holds the newest messages too.
    is_transcript: bool = False
    # For the summarizer's instructions.
    reminder: str | None = None
    # For the timeline, once the compaction has ended.
    row: str | None = None
    # The compaction must fail, with this message.
    refusal: str | None = None


class Failure(Origin):
    """A pass that failed outside the engine's handling of it, as an oversized message does."""

    reason: str
