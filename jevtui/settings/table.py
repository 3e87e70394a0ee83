"""What every table of settings has in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

Share = Annotated[float, Field(ge=0, le=1)]


class Table(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        strict=True,
    )


class Switch(Table):
    """A feature's table, for which `feature = true` or `false` is enough."""

    enabled: bool = Field(default=True, description="Whether the feature is on.")

    @model_validator(mode="before")
    @classmethod
    def _a_switch_is_enough(cls, value: object) -> object:
        return {"enabled": value} if isinstance(value, bool) else value
