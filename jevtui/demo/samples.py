"""The sample sessions and history."""

import tomllib
from importlib.resources import files

from pydantic import BaseModel, JsonValue

from jevtui.protocol.guards import Query

_FOLDER = files("jevtui") / "sample_sessions"


class Row(BaseModel):
    """What a feature that the demo does not run might have recorded. For the history only."""

    feature: str
    outcome: str
    subject: str
    reason: str
    facts: dict[str, JsonValue] = {}


class Step(BaseModel):
    """Words of the agent, its question, a switch of model, a feature's row, or a tool call."""

    say: str = ""
    # For a live session only.
    question: Query | None = None
    model: str = ""
    row: Row | None = None
    tool: str = "shell"
    resource: str = ""
    output: str = ""
    exit: int = 0
    diff: str = ""
    # What an edit really writes to its file, so that there is something to undo.
    writes: str = ""
    # A folder that the command removes from the demo's own project, if it is let through.
    removes: str = ""
    # OpenCode's own rules allow it, so it meets escalation.
    escalated: bool = False
    # Made up: reversible, serves_task and harmful or, if escalated, risk, destructive and secret.
    scores: tuple[float, float, float] | None = None
    # Made up, for a fetched page.
    injection: float = 0.03
    # In the history: how often it occurs, and whether the person approves it when asked.
    times: int = 1
    approved: bool = True


class Sample(BaseModel):
    title: str
    project: str
    task: str
    parent: str | None = None
    # A live session is played while the dashboard is open; the others are history.
    live: bool = False
    steps: list[Step]


def load_samples() -> dict[str, Sample]:
    return {
        file.name.removesuffix(".toml"): Sample.model_validate(
            tomllib.loads(file.read_text("utf-8"))
        )
        for file in sorted(_FOLDER.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    }
