"""The messages about the rules that "always" adds."""

from typing import Literal

from pydantic import Field

from jevtui.protocol.guards import Named
from jevtui.protocol.messages import AllowRules, Message

Breadth = Literal["exact", "branch", "prefix", "folder", "host"]


class RuleChoice(Message):
    """One way to allow a request and others like it."""

    breadth: Breadth
    rules: AllowRules


class ProposedRules(Named):
    rules: AllowRules


class RulePreview(Message):
    # Why these rules cannot be added. Empty if they can.
    problem: str = ""
    # The project's earlier prompts that they would have spared, the newest first, with how often.
    past: list[tuple[str, int]] = Field(default=[])
    # The other waiting requests that they would release.
    waiting: list[str] = Field(default=[])
