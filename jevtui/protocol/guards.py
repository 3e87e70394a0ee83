"""The messages about what the agent reads, and about what happens in its session."""

from typing import Literal

from pydantic import Field

from jevtui.protocol.host_rules import HostRules
from jevtui.protocol.messages import Exposure, Message, Origin


class Texts(Origin):
    """What is about to reach the model without being a tool's result: a prompt, say."""

    source: str
    texts: list[str]


class ToolResult(Texts):
    tool: str
    # The text is the message of an error.
    failed: bool = False
    # A command's. None for other tools, and for one that was stopped or runs in the background.
    exit_code: int | None = None
    # Whether a tool that may do anything fetched something this time.
    fetched: bool = False
    # Images and other parts that are not text.
    attachments: int = 0
    exposure: Exposure | None = None


class Suspicion(Message):
    session: str
    why: str


class ToolInput(Origin):
    """The input of a call that holds a secret's marker."""

    tool: str
    input: dict[str, object]


class RestoredInput(Message):
    # The members that the tool is to get instead. They hold secrets: pass them to it alone.
    texts: dict[str, str] = Field(default={})
    # If not empty, the call must not run, and the agent reads this.
    refusal: str = ""


class Named(Message):
    id: str = Field(min_length=1)


class WithheldText(Message):
    source: str
    text: str


class Happening(Origin):
    kind: Literal["prompt", "error", "edit"]
    text: str


class Row(Message):
    """One thing said or done in a session, notices aside."""

    id: str
    role: Literal["user", "assistant", "tool"]
    text: str


class Offer(Message):
    """A tool or a command."""

    name: str
    description: str
    input: dict[str, object] = Field(default={})


class Offers(Message):
    tools: list[Offer]
    commands: list[Offer]


class Invocation(Origin):
    name: str
    # A tool's arguments, or the text after a command.
    arguments: object = None
    host_rules: HostRules = ()


class Option(Message):
    label: str
    description: str = ""


class Query(Message):
    text: str
    options: list[Option] = Field(min_length=1, max_length=255)
    multiple: bool = False


class Questionnaire(Origin):
    """The multiple-choice questions that the agent asks in one call."""

    kind: Literal["question"] = "question"
    id: str
    task: str = ""
    deadline: int | None = None
    queries: list[Query] = Field(min_length=1, max_length=50)


class Choices(Named):
    # For each query, the places of the chosen options, from 0.
    chosen: list[list[int]]
