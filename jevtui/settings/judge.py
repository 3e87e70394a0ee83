"""Which judge is asked."""

from pydantic import Field

from jevtui.settings.table import Table


class JudgeChoice(Table):
    provider: str | None = Field(default=None, description="The deployment's name, or a URL.")
    model: str | None = Field(default=None, description="Replaces the deployment's pinned model.")
    cache: bool = Field(default=True, description="Reuse the answer to an identical request.")
