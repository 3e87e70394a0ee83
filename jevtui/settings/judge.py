"""Which judge is asked."""

import re

from pydantic import Field, field_validator

from jevtui.settings.table import Table


class JudgeChoice(Table):
    provider: str | None = Field(
        default=None,
        description="Where Jev is asked: `typesafe`, `zen`, `opencode` (Console), `opencode-go`, "
        "`openrouter`, `vercel`, a provider in your own OpenCode config, or a full URL.",
    )
    model: str | None = Field(default=None, description="Replaces the deployment's pinned model.")
    fallback_model: str | None = Field(
        default=None,
        description="A chat model of OpenCode's, as `provider/model`. It judges when Jev fails, "
        "or alone if no Jev is set up.",
    )
    fallback_timeout: int = Field(
        default=30_000,
        ge=1000,
        le=300_000,
        description="The milliseconds that the chat model has for one answer.",
    )
    cache: bool = Field(default=True, description="Reuse the answer to an identical request.")

    @field_validator("fallback_model")
    @classmethod
    def _names_its_provider(cls, model: str | None) -> str | None:
        if model is not None and not re.fullmatch(r"[^/\s]+/\S+", model):
            raise ValueError('a chat model is named as "provider/model"')
        return model
