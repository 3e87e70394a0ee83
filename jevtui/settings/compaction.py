"""The options of compaction."""

from typing import Literal

from pydantic import Field, model_validator

from jevtui.settings.table import Share, Switch, Table


class IdleTarget(Table):
    """With neither set, a session is not compacted at idle."""

    share: Share | None = Field(
        default=None, description="Compact at idle from this share of the model's window."
    )
    tokens: int | None = Field(
        default=None, ge=1, description="Compact at idle from this size. It wins over `share`."
    )

    @model_validator(mode="before")
    @classmethod
    def _a_switch_is_enough(cls, value: object) -> object:
        if isinstance(value, bool):
            return {"share": 0.5 if value else None, "tokens": None}
        return value


class Compaction(Switch):
    enabled: bool = Field(default=False, description="Whether old tool output is pruned.")
    mode: Literal["replace", "clean"] = Field(
        default="replace",
        description="Write the summary ourselves, or prune what OpenCode's summarizer reads.",
    )
    summary: Literal["transcript", "report"] = Field(
        default="transcript",
        description="Our summary: the pruned conversation, or only counts, which discards it.",
    )
    keep: Share = Field(default=0.25, description="The share of old tool output that a pass keeps.")
    preserve_recent_messages: int = Field(
        default=6, ge=0, description="This many of the newest messages are never pruned."
    )
    min_reduction: Share = Field(
        default=0.25, description="A pass must shrink the history by this share to be used."
    )
    max_summary_tokens: int | None = Field(
        default=None, ge=1, description="The largest summary of ours. Unset: half the window."
    )
    auto: IdleTarget = Field(
        default=IdleTarget(), description="Compact an idle session. `true` is a share of 0.5."
    )
    live: bool = Field(default=True, description="Prune before requests, and not only summaries.")
    compact_at_percent: float = Field(
        default=60, gt=0, le=100, description="Prune live from this percentage of the window."
    )
    context_tokens: int | None = Field(
        default=None, ge=1, description="The window. Unset: the model's, or 128,000 if unknown."
    )
    judge: bool = Field(default=True, description="Let the judge, if there is one, rank results.")
    goal: str = Field(
        default="", description="The task, as the judge is told it. Unset: the last three prompts."
    )
    keep_threshold: Share = Field(
        default=0.5, description="Above this probability a verdict favours a result; below, not."
    )
    truncate_head_chars: int = Field(
        default=300, ge=0, description="The head that is favoured where only the call matters."
    )
    max_state_tokens: int = Field(
        default=25_000, ge=500, description="The most that the judge is shown in one request."
    )
    max_request_tokens: int = Field(
        default=30_000, ge=1000, description="The same, with the questions."
    )
    max_batch_calls: int = Field(
        default=32, ge=1, description="Calls judged in one request, with two questions each."
    )
    jev_timeout: int = Field(
        default=15_000, ge=100, le=120_000, description="Milliseconds that a pass gives the judge."
    )
    compact_threshold: Share = Field(
        default=0.75,
        description="Remind OpenCode's summarizer to keep decisions, from this probability up.",
    )
