"""Notices when a server has silently cut a request short, from the tokens that it reports.

Jev refuses what is too long, but many compatible servers drop the end and answer anyway. Their
count alone does not show it, because some count the state again for each question or option. So
such a server is sent filler of known lengths, which shows how it counts and where it stops.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

from pydantic_core import to_json

from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import OVERSIZED, Fault, JudgeError
from jevtui.judge.questions import Choice, Noul, Question, Rating

# Sends an inquiry as it is, and returns the input tokens that the server reports.
Count = Callable[[Inquiry], Awaitable[int]]

# A smaller count, if it suits the request's size, is believed without measuring the server.
_SMALL_TOKENS = 500
# No request of jevtui's is longer than Jev takes.
LONGEST_TOKENS = 32_000
_PROBE_SECONDS = 30
# One token in every common tokenizer.
_FILLER = "the "
_SHORT, _LONGER = 8, 48
_PROBE_QUESTIONS = Questions(
    {
        name: Noul(instructions=f"Is it {name}?", criteria={"true": "Yes", "false": "No"})
        for name in ("english", "french")
    }
)
# What a server's own prompt template may add to one question and not to another.
_TEMPLATE_TOKENS = 16
# On the low side for prose and code, so that what is sized by it usually fits.
_BYTES_PER_TOKEN = 3


@dataclass(frozen=True)
class Measurement:
    # How often the state is counted for a probe's two questions: 1 for once, 2 for once per
    # question, 4 for once per option. It is 0 if the count does not follow the input.
    readings: float
    short_count: int
    # The most tokens that it was seen to read at once.
    tokens: int
    cuts: bool = False
    refuses: bool = False

    def covers(self, tokens: int) -> bool:
        return self.cuts or self.refuses or not self.readings or self.tokens > tokens


class InputLimit:
    """What is known of one server's limit."""

    def __init__(self) -> None:
        self.known: Measurement | None = None
        self._measuring: asyncio.Task[None] | None = None

    def check_request(self, inquiry: Inquiry) -> None:
        """Saves the call for a state that has more words than the server reads tokens."""
        known = self.known
        if known and known.cuts and len(to_json(inquiry.state).split()) > known.tokens:
            raise _cut(known.tokens, inquiry)

    async def check_reply(self, inquiry: Inquiry, body: bytes, tokens: int, count: Count) -> None:
        """Raises `JudgeError` if the server read only part of the request."""
        if not tokens or (tokens < _SMALL_TOKENS and len(body) <= 5 * tokens):
            return
        # A token is at least a byte.
        size = len(to_json(inquiry.state)) + max(_sizes(inquiry)) + _TEMPLATE_TOKENS
        known = await self.measure(min(tokens, size), count)
        if known.cuts and min(size, _longest_reading(inquiry, tokens, known)) >= known.tokens:
            raise _cut(known.tokens, inquiry)
        if not known.readings:
            check_word_count(inquiry, body, tokens)

    async def measure(self, tokens: int, count: Count) -> Measurement:
        """Finds the limit, or that it is above `tokens`."""
        while not (self.known and self.known.covers(tokens)):
            if not self._measuring or self._measuring.done():
                self._measuring = asyncio.create_task(self._probe(tokens, count))
                # Nobody may be left to read its failure.
                self._measuring.add_done_callback(lambda task: task.cancelled() or task.exception())
            # It outlives a caller that runs out of time, so that the next one has the result.
            await asyncio.shield(self._measuring)
        return self.known

    async def _probe(self, tokens: int, count: Count) -> None:
        def filler(words: int) -> Awaitable[int]:
            return count(Inquiry(_FILLER * words, _PROBE_QUESTIONS, _PROBE_SECONDS))

        if not (known := self.known):
            short, longer = await filler(_SHORT), await filler(_LONGER)
            known = Measurement(max(0, longer - short) / (_LONGER - _SHORT), short, _LONGER)
        if known.readings:
            # With room to spare, so that the next request seldom needs another probe.
            words = max(min(2 * tokens, LONGEST_TOKENS), tokens + 1, 2048)
            try:
                counted = await filler(words)
            except JudgeError as error:
                if error.fault not in OVERSIZED | {Fault.INVALID}:
                    raise
                known = replace(known, refuses=True)
            else:
                words_read = _SHORT + (counted - known.short_count) / known.readings
                if words_read < 0.97 * words:
                    known = replace(known, tokens=round(counted / known.readings), cuts=True)
                else:
                    known = replace(known, tokens=words)
        self.known = known


def check_word_count(inquiry: Inquiry, body: bytes, tokens: int) -> None:
    """Needs no probe, but notices only a deep cut: a word takes at least about one token."""
    if tokens and len(body.split()) > max(2 * tokens, _SMALL_TOKENS):
        raise _cut(tokens, inquiry)


def _longest_reading(inquiry: Inquiry, tokens: int, known: Measurement) -> float:
    """At most how many of the reported tokens went into the answer to any one question."""
    questions = inquiry.questions.by_id.values()
    if known.readings < 1.5:
        return tokens + _TEMPLATE_TOKENS
    if known.readings < 3.5:
        sizes = _sizes(inquiry)
    else:
        sizes = [size for question in questions for size in _option_sizes(question)]
    above_mean = (max(sizes) - sum(sizes) / len(sizes)) / 2
    return tokens / len(sizes) + above_mean + _TEMPLATE_TOKENS


def _sizes(inquiry: Inquiry) -> list[int]:
    return [len(to_json(question)) for question in inquiry.questions.by_id.values()]


def _option_sizes(question: Question) -> list[int]:
    options: Iterable[object]
    match question:
        case Rating(criteria=levels):
            options = levels
        case Choice(criteria=named):
            options = named.items()
        case Noul(criteria=sides):
            # Without criteria it may be read only once, and too few readings err on the safe side.
            options = sides.values() if sides else [""]
    return [len(to_json([question.instructions, option])) for option in options]


def _cut(tokens: int, inquiry: Inquiry) -> JudgeError:
    room = max(0, tokens * _BYTES_PER_TOKEN - max(_sizes(inquiry)))
    return JudgeError(Fault.CUT, f"it stops after about {tokens:,} tokens", room=room)
