"""The three kinds of question, and the check that a reply really answers them."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
)

from jevtui.judge.faults import Fault, JudgeError
from jevtui.protocol.messages import Decider

Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False, strict=True)]
# The service can name a choice that trails the most probable one by a rounding step.
CHOICE_SLACK = 0.0101


class _Model(BaseModel):
    # An engine with no judge never needs their validators.
    model_config = ConfigDict(defer_build=True)


class Noul(_Model):
    """A yes-or-no question, answered with the probability of yes."""

    type: Literal["noul"] = "noul"
    instructions: JsonValue
    criteria: dict[Literal["true", "false"], JsonValue] | None = None

    @field_validator("criteria")
    @classmethod
    def _describe_both_sides(cls, given: dict[str, JsonValue] | None) -> object:
        """Jev takes one side alone, but other servers refuse it."""
        described = {side: text for side, text in (given or {}).items() if text is not None}
        return {"true": "Yes", "false": "No", **described} if described else None


class Choice(_Model):
    type: Literal["choice"] = "choice"
    instructions: JsonValue
    criteria: dict[str, JsonValue] = Field(min_length=2, max_length=255)


class Rating(_Model):
    """A question with ordered levels, lowest first."""

    type: Literal["score"] = "score"
    instructions: JsonValue
    criteria: list[JsonValue] = Field(min_length=2, max_length=10)


Question = Noul | Choice | Rating


class NoulAnswer(_Model):
    type: Literal["noul"]
    noul: Probability


class ChoiceAnswer(_Model):
    type: Literal["choice"]
    choice: str
    probabilities: dict[str, Probability]


class RatingAnswer(_Model):
    type: Literal["score"]
    score: float = Field(ge=0, allow_inf_nan=False, strict=True)
    probabilities: dict[str, Probability]


Answer = Annotated[NoulAnswer | ChoiceAnswer | RatingAnswer, Field(discriminator="type")]


# A server that does not count may send null, which is kept as 0.
_Tokens = Annotated[int, Field(ge=0), BeforeValidator(lambda count: count or 0)]


class Usage(_Model):
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0


class _ResponseBody(_Model):
    model_config = ConfigDict(frozen=True)

    model: str = Field(default="", max_length=200)
    usage: Annotated[Usage, BeforeValidator(lambda usage: usage or {})] = Field(
        default_factory=Usage
    )
    answers: dict[str, Answer]


class Reply(_ResponseBody):
    """A judge's answers, and how they were obtained. The cache stores only the response body."""

    cache_key: str = Field(default="", exclude=True)
    from_cache: bool = Field(default=False, exclude=True)
    from_lean_state: bool = Field(default=False, exclude=True)
    from_chat_model: bool = Field(default=False, exclude=True)

    @property
    def by(self) -> Decider:
        if self.from_chat_model:
            return "fallback"
        return "cache" if self.from_cache else "judge"

    def yes(self, question: str) -> float:
        answer = self.answers[question]
        assert isinstance(answer, NoulAnswer)
        return answer.noul


def validated_reply(body: bytes | str, questions: Mapping[str, Question]) -> Reply:
    try:
        reply = Reply(**dict(_ResponseBody.model_validate_json(body)))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the body"
        raise JudgeError(Fault.NONSENSE, f"{place}: {first['msg']}") from error
    if reply.answers.keys() != questions.keys():
        raise JudgeError(Fault.NONSENSE, "it does not answer exactly the questions asked")
    for name, question in questions.items():
        if mismatch := _mismatch(question, reply.answers[name]):
            raise JudgeError(Fault.NONSENSE, f"{name}: {mismatch}")
    return reply


def _mismatch(question: Question, answer: Answer) -> str | None:
    match question, answer:
        case Noul(), NoulAnswer():
            return None
        case Choice(criteria=options), ChoiceAnswer(choice=choice, probabilities=spread):
            if choice not in spread:
                return "the choice was not offered"
            if spread[choice] < max(spread.values()) - CHOICE_SLACK:
                return "the choice is not the most probable option"
            return _bad_spread(spread, set(options))
        case Rating(criteria=levels), RatingAnswer(score=score, probabilities=spread):
            if score > len(levels) - 1:
                return "the score is above the highest level"
            return _bad_spread(spread, set(map(str, range(len(levels)))))
    return "the answer is of another type"


def _bad_spread(spread: dict[str, float], offered: set[str]) -> str | None:
    if spread.keys() != offered:
        return "the probabilities are not those of the options offered"
    if abs(sum(spread.values()) - 1) > max(0.05, 0.005 * len(offered)) + 1e-9:
        return "the probabilities do not sum to 1"
    return None
