"""One question about each of many items, in as few requests as the service takes."""

import asyncio
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue, model_validator
from pydantic_core import to_json

from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import OVERSIZED, JudgeError
from jevtui.judge.judges import Judges
from jevtui.judge.questions import Answer, ChoiceAnswer, NoulAnswer, Question, Rating, Reply
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller
from jevtui.secrets.values import scrub_data

MAX_ITEMS, MAX_ITEM_CHARACTERS = 256, 20_000
BATCH_QUESTIONS, BATCH_BYTES = 64, 28_000
# An answer is unsure while its most probable option stays under this.
SURE = 0.7


class Item(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_ITEM_CHARACTERS)
    id: str = Field(default="", description="Its name in the report. By default, its number.")
    weight: float = Field(default=1, gt=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _text_is_enough(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value


class ManyArguments(BaseModel):
    question: Annotated[Question, Field(discriminator="type")] = Field(
        description="Asked of each item, which it calls `item`."
    )
    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    context: str = Field(default="", max_length=4000, description="What holds for every item.")
    summary: str = Field(default="", description="A line that says what is judged.")


async def judge_many(
    judges: Judges, given: ManyArguments, origin: Origin, caller: Caller
) -> tuple[dict[str, JsonValue], Reply]:
    """The report, and one of its judgments. Raises `JudgeError` if no item was judged."""
    context = scrub_data(given.context)

    async def ask(batch: dict[str, Question]) -> list[Reply | JudgeError]:
        state: JsonValue = {"context": context or "Each question brings its own item."}
        try:
            inquiry = Inquiry(state, Questions(batch), is_bulk=True)
            return [await judges.ask(inquiry, origin, caller)]
        except JudgeError as error:
            if error.fault not in OVERSIZED or len(batch) == 1:
                return [error]
        # This judge takes less than Jev. Halving leaves out only the items that are too long.
        items, half = [*batch.items()], len(batch) // 2
        return await ask(dict(items[:half])) + await ask(dict(items[half:]))

    outcomes = [*chain.from_iterable(await asyncio.gather(*map(ask, _batches(given))))]
    replies = [each for each in outcomes if isinstance(each, Reply)]
    faults = [each for each in outcomes if isinstance(each, JudgeError)]
    if not replies:
        raise faults[0]
    answers = {name: answer for each in replies for name, answer in each.answers.items()}
    report = _report(given, answers)
    return report | ({"fault": str(faults[0])} if faults else {}), replies[0]


def _batches(given: ManyArguments) -> Iterator[dict[str, Question]]:
    """The judge sees one question at a time, so an item inside it cannot sway another's answer."""
    batch: dict[str, Question] = {}
    size = 0
    for number, item in enumerate(given.items):
        instructions = {"question": given.question.instructions, "item": scrub_data(item.text)}
        question = given.question.model_copy(update={"instructions": instructions})
        length = len(to_json(question))
        if batch and (len(batch) == BATCH_QUESTIONS or size + length > BATCH_BYTES):
            yield batch
            batch, size = {}, 0
        batch[f"item{number}"] = question
        size += length
    yield batch


def _report(given: ManyArguments, answers: dict[str, Answer]) -> dict[str, JsonValue]:
    rows: list[JsonValue] = []
    weighed: list[tuple[float | str, float]] = []
    for number, item in enumerate(given.items):
        name = item.id or str(number + 1)
        if not (answer := answers.get(f"item{number}")):
            rows.append({"id": name, "unjudged": True})
            continue
        value, sureness = _reading(given.question, answer)
        rows.append({"id": name, "answer": value, "unsure": sureness < SURE})
        weighed.append((value, item.weight))
    total = sum(weight for _, weight in weighed)
    shares: dict[str, float] = {}
    for value, weight in weighed:
        name, part = (value, 1.0) if isinstance(value, str) else ("mean", value)
        shares[name] = shares.get(name, 0) + part * weight / total
    return {"weighted": {name: round(share, 3) for name, share in shares.items()}, "items": rows}


def _reading(question: Question, answer: Answer) -> tuple[float | str, float]:
    """The answer as a choice or a number from 0 to 1, and its most probable option's share."""
    if isinstance(answer, NoulAnswer):
        return answer.noul, max(answer.noul, 1 - answer.noul)
    sureness = max(answer.probabilities.values())
    if isinstance(answer, ChoiceAnswer):
        return answer.choice, sureness
    assert isinstance(question, Rating)
    return round(answer.score / (len(question.criteria) - 1), 3), sureness
