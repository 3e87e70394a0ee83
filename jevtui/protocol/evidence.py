"""What a card shows beside its request, gathered after the card has opened."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Evidence(BaseModel):
    """A heading and its lines, all scrubbed."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # "code" is a script or a task's body, and "loss" is what a push takes from the remote.
    kind: Literal["code", "push", "loss", "install"]
    title: str
    lines: tuple[str, ...] = ()
    # Says what was left out after the last line. Empty if nothing was.
    cut: str = ""
