"""The options of the features that guard what the agent reads, and of those that watch it."""

from typing import Literal

from pydantic import Field

from jevtui.settings.table import Share, Switch, Table


class Screen(Switch):
    tools: Literal["webfetch", "all"] = Field(
        default="webfetch", description="Screen what comes from the web, or every tool's result."
    )
    mode: Literal["redact", "annotate"] = Field(
        default="redact", description="Withhold an unsafe page, or pass it on with a warning."
    )
    annotation: Literal["notice", "inline"] = Field(
        default="notice", description="Put the verdict in a row of its own, or before the result."
    )
    secret_threshold: Share = Field(
        default=0.6, description="Flag a result whose secret-material score reaches this."
    )


class Find(Switch):
    enabled: bool = Field(default=False, description="Give the agent `jev_find`.")


class DoneCheck(Table):
    auto: bool = Field(default=False, description="At idle, judge whether the task is done.")
    notify_below: Share = Field(
        default=0.35, description="Post a notice at or below this probability of being done."
    )


class Watcher(Switch):
    enabled: bool = Field(default=False, description="Whether this watcher is on.")
    threshold: Share = Field(default=0.8, description="It acts from this probability up.")


class Questions(Table):
    dashboard: bool = Field(
        default=True, description="Show the agent's multiple-choice questions in the dashboard."
    )
    judge: bool = Field(default=False, description="Let the judge answer those that it is sure of.")
    threshold: Share = Field(default=0.8, description="How sure the judge must be.")


class Watchers(Table):
    needs_human: Watcher = Field(default=Watcher(), description="A prompt that needs a human.")
    error_severity: Watcher = Field(default=Watcher(), description="An error that will not pass.")
    sensitive_edit: Watcher = Field(default=Watcher(), description="A security-sensitive edit.")
    questions: Questions = Questions()
