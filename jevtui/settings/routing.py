"""The options of routing: `[auto]` for the model and `[effort]` for its reasoning."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from jevtui.settings.table import Switch, Table

DEFAULT_POPULAR = 10


def _joined(model: object) -> object:
    if isinstance(model, dict) and model.keys() == {"providerID", "id"}:
        return f"{model['providerID']}/{model['id']}"
    return model


def _names_its_provider(model: str) -> str:
    provider, _, name = model.partition("/")
    if not (provider and name) or "#" in model or model != model.strip():
        raise ValueError('a model is named as "provider/model"')
    return model


ModelName = Annotated[str, BeforeValidator(_joined), AfterValidator(_names_its_provider)]
Confidence = Annotated[float, Field(ge=0.25, le=0.99)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=40)]


class Popular(Switch):
    enabled: bool = Field(default=False, description="Add the OpenCode models that you use most.")
    plan: Literal["zen", "go"] = Field(default="zen", description="Whose models are ranked.")
    popular: Annotated[
        int, BeforeValidator(lambda count: DEFAULT_POPULAR if count is True else count)
    ] = Field(
        default=DEFAULT_POPULAR,
        ge=1,
        le=40,
        description="How many are added, by your own use in the last 30 days.",
    )

    @model_validator(mode="before")
    @classmethod
    def _a_table_switches_it_on(cls, value: object) -> object:
        return {"enabled": True} | value if isinstance(value, dict) and value else value


class Sources(Table):
    favorites: bool = Field(default=False, description="Add your favourites in the model picker.")
    opencode: Popular = Popular()


class Auto(Table):
    enable: bool = Field(default=False, description="Add Auto to OpenCode's model picker.")
    candidates: list[ModelName] = Field(
        default=[], description='The models that Auto chooses among, as `"provider/model"`.'
    )
    sources: Sources = Sources()
    min_confidence: Confidence = Field(
        default=0.45, description="The probability that the judge must give a model to switch."
    )
    fallback: ModelName | None = Field(
        default=None, description="Runs a turn that cannot be routed. Else the last model used."
    )
    name: Label = Field(default="Auto", description="The entry's name in the model picker.")
    aliases: list[Label] = Field(default=[], description="More words to find the entry by.")


class Effort(Table):
    auto: bool = Field(default=False, description="Choose each turn's reasoning effort.")
    min_confidence: Confidence = Field(
        default=0.45, description="The probability that the judge must give an effort to switch."
    )
