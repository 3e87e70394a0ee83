"""What the judge is asked about files and passages, in as few calls as the service allows."""

from collections.abc import Callable, Iterator, Sequence

from pydantic import JsonValue
from pydantic_core import to_json

from jevtui.features.asking import Ask, ask_all
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import OVERSIZED, JudgeError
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
    return Noul(
        instructions=f"Could the file at the path `{item}` hold the answer to `question`?",
        criteria={"true": "Its name or folder suits the subject", "false": "It suggests another"},
    )


def by_content(item: str) -> Question:
    return Noul(
        instructions=f"Does the passage `{item}` help to answer `question`?",
        criteria={
            "true": "It holds the answer or a part of it",
            "false": "It is about something else, even if it shares some words",
        },
    )


def side_by_side(item: str) -> Question:
    return Rating(
        instructions=f"How well does the passage `{item}` answer `question`?", criteria=_LEVELS
    )


class Scorer:
    """Scores items for one search, and keeps count of the calls."""

    def __init__(self, ask: Ask, question: str) -> None:
        self._ask, self._question = ask, question
        self._room = MAX_CALL_BYTES
        self.calls: list[Reply] = []

    async def score(
        self, items: Sequence[JsonValue], form: Callable[[str], Question]
    ) -> list[float]:
        """Each from 0 to 1. Raises `JudgeError` unless all were scored."""
        while True:
            batches = [*self._batches(items, form)]
            try:
                return await self._score_batches(batches, form)
            except JudgeError as error:
                if error.fault not in OVERSIZED or len(batches) == len(items):
                    raise
                # This judge takes less than Jev, so it is asked about fewer items at a time.
                self._room = min(self._room // 2, error.room or MAX_CALL_BYTES)

    async def _score_batches(
        self, batches: list[dict[str, JsonValue]], form: Callable[[str], Question]
    ) -> list[float]:
        inquiries = [
            Inquiry(
                {"question": self._question, **batch},
                Questions({name: form(name) for name in batch}),
                is_bulk=True,
            )
            for batch in batches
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
        room = self._room - len(to_json(self._question))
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
