"""The options for judging what the host would allow."""

from typing import Annotated, Literal

from pydantic import Field

from jevtui.settings.table import Switch, Table

# No score reaches a threshold above 1, which is how one is switched off.
NEVER = 1.01
Threshold = Annotated[float, Field(ge=0, le=NEVER)]


class Thresholds(Table):
    risk: Threshold | None = Field(default=None, description="Replaces `askRisk`.")
    destructive: Threshold | None = Field(default=None, description="Replaces `askDestructive`.")
    secret: Threshold | None = Field(default=None, description="Replaces `askSecret`.")


class Escalation(Switch):
    enabled: bool = Field(
        default=False, description="Judge the shell, read and edit requests that OpenCode allows."
    )
    escalate_to: Literal["ask", "hold", "deny"] = Field(
        default="ask", description="What a request becomes when it reaches an `ask…` threshold."
    )
    ask_risk: Threshold = Field(default=0.7, description="For shell.")
    ask_destructive: Threshold = Field(default=0.4, description="For shell and edit.")
    ask_secret: Threshold = Field(default=0.8, description="For shell, read and edit.")
    deny_risk: Threshold = Field(default=NEVER, description="Always denies. 1.01 is off.")
    deny_destructive: Threshold = Field(default=0.97, description="Always denies.")
    deny_secret: Threshold = Field(default=NEVER, description="Always denies. 1.01 is off.")
    privileged_ask: bool = Field(
        default=True, description="Escalate a command that the judge calls privileged."
    )
    shell: Thresholds = Thresholds()
    read: Thresholds = Thresholds()
    edit: Thresholds = Thresholds()
