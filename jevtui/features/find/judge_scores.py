"""What the judge is asked about files and passages, in as few calls as the service allows."""

from collections.abc import Callable, Iterator, Sequence

from pydantic import JsonValue
from pydantic_core import to_json

from jevtui.features.asking import Ask, ask_all
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.questions import Noul, Question, Rating, RatingAnswer, Reply

# A gateway changes to a slower and less accurate mode above 32,000 bytes.
MAX_CALL_BYTES = 28_000
_LEVELS: list[JsonValue] = [
    "It is about something else",
    "It only mentions or uses what is asked about",
    "It holds a part of the answer",
    "It is the place that is asked for",
]


def by_name(item: str) -> Question:
    return Noul(instructions=f"Could the file at the path `{item}` hold the answer to `question`?")


def by_content(item: str) -> Question:
    return Noul(
        instructions=f"Does the passage `{item}` help to answer `question`?",
        criteria={"false": "It is about something else, even if it shares some words"},
    )


def side_by_side(item: str) -> Question:
    return Rating(
        instructions=f"How well does the passage `{item}` answer `question`?", criteria=_LEVELS
    )


class Scorer:
    """Scores items for one search, and keeps count of the calls."""

    def __init__(self, ask: Ask, question: str) -> None:
        self._ask, self._question = ask, question
        self.calls: list[Reply] = []

    async def score(
        self, items: Sequence[JsonValue], form: Callable[[str], Question]
    ) -> list[float]:
        """Each from 0 to 1. Raises `JudgeError` unless all were scored."""
        inquiries = [
            Inquiry(
                {"question": self._question, **batch},
                Questions({name: form(name) for name in batch}),
                is_bulk=True,
            )
            for batch in self._batches(items, form)
        ]
        calls = await ask_all(self._ask, inquiries)
        self.calls += calls
        return [
            _score(call, name)
            for inquiry, call in zip(inquiries, calls, strict=True)
            for name in inquiry.questions.by_id
        ]

    def _batches(
        self, items: Sequence[JsonValue], form: Callable[[str], Question]
    ) -> Iterator[dict[str, JsonValue]]:
        room = MAX_CALL_BYTES - len(to_json(self._question))
        overhead = len(to_json({"item100": form("item100")})) + len('"item100":,')
        batch: dict[str, JsonValue] = {}
        used = 0
        for item in items:
            size = len(to_json(item)) + overhead
            if batch and used + size > room:
                yield batch
                batch, used = {}, 0
            batch[f"item{len(batch)}"] = item
            used += size
        if batch:
            yield batch


def _score(reply: Reply, name: str) -> float:
    if isinstance(answer := reply.answers[name], RatingAnswer):
        return answer.score / (len(_LEVELS) - 1)
    return reply.yes(name)
