"""Notices when a server has silently cut a request short.

Jev refuses what is too long, but many compatible servers drop the end and answer anyway. Their
token count alone does not show it, because some count the state again for each question or option,
and some count nothing. So it is held against what `probes.py` has measured.
"""

import asyncio
import re
from collections.abc import Iterable

from pydantic_core import to_json

from jevtui.judge.client import Inquiry
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.probes import Measurement, Send, how_it_counts, measured_further
from jevtui.judge.questions import Choice, Noul, Question, Rating

# A smaller request is no reason to measure the server.
_SMALL_TOKENS = 500
# Models take a multiple of this many tokens, and a count may leave out their start and end marks.
_LIMITS_STEP, _SPECIAL_TOKENS = 128, 2
# What a server's own prompt template may add to one question and not to another.
_TEMPLATE_TOKENS = 16
# On the low side for prose and code, so that what is sized by it usually fits.
_BYTES_PER_TOKEN = 3
# Few tokenizers make smaller pieces than these: a syllable, a digit, a sign, or two other bytes.
_PIECE = re.compile(rb"[A-Za-z][a-z]{0,3}|[\x80-\xff]{2}|\S")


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

    async def check_reply(self, inquiry: Inquiry, body: bytes, tokens: int, send: Send) -> None:
        """Raises `JudgeError` if the server read only part of the request."""
        is_known_to_cut = self.known and self.known.cuts
        if tokens:
            if not is_known_to_cut and _is_plainly_whole(body, tokens):
                return
            # A token is at least a byte.
            size = len(to_json(inquiry.state)) + max(_sizes(inquiry)) + _TEMPLATE_TOKENS
            if (known := await self.measure(0, send)).readings:
                known = await self.measure(min(tokens, size), send)
                longest = min(size, _longest_reading(inquiry, tokens, known))
                if known.cuts and longest >= known.tokens:
                    raise _cut(known.tokens, inquiry)
                return
            check_word_count(inquiry, body, tokens)
        questions = inquiry.questions.by_id.values()
        estimate = _estimate(inquiry.state) + max(map(_estimate, questions)) + _TEMPLATE_TOKENS
        if is_known_to_cut or estimate >= _SMALL_TOKENS:
            known = await self.measure(estimate, send)
            if known.cuts and estimate > known.tokens:
                raise _cut(known.tokens, inquiry)

    async def measure(self, tokens: int, send: Send) -> Measurement:
        """Finds the limit, or that it is above `tokens`."""
        while not (self.known and self.known.covers(tokens)):
            if not self._measuring or self._measuring.done():
                self._measuring = asyncio.create_task(self._probe(tokens, send))
                # Nobody may be left to read its failure.
                self._measuring.add_done_callback(lambda task: task.cancelled() or task.exception())
            # It outlives a caller that runs out of time, so that the next one has the result.
            await asyncio.shield(self._measuring)
        return self.known

    async def _probe(self, tokens: int, send: Send) -> None:
        if not self.known:
            self.known = await how_it_counts(send)
        while not (known := self.known).covers(tokens):
            self.known = await measured_further(known, tokens, send)


def _is_plainly_whole(body: bytes, tokens: int) -> bool:
    """A small count that suits the request's size, and is not one at which a small model stops."""
    is_round = -tokens % _LIMITS_STEP <= _SPECIAL_TOKENS
    return tokens < _SMALL_TOKENS and len(body) <= 5 * tokens and not is_round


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
        sizes = [*map(_estimate, questions)]
    else:
        sizes = [size for question in questions for size in _option_estimates(question)]
    above_mean = max(sizes) - sum(sizes) / len(sizes)
    return tokens / len(sizes) + above_mean + _TEMPLATE_TOKENS


def _estimate(value: object) -> int:
    """Its tokens, on the high side."""
    return len(_PIECE.findall(to_json(value)))


def _sizes(inquiry: Inquiry) -> list[int]:
    return [len(to_json(question)) for question in inquiry.questions.by_id.values()]


def _option_estimates(question: Question) -> list[int]:
    options: Iterable[object]
    match question:
        case Rating(criteria=levels):
            options = levels
        case Choice(criteria=named):
            options = named.items()
        case Noul(criteria=sides):
            # Without criteria it may be read only once, and too few readings err on the safe side.
            options = sides.values() if sides else [""]
    return [_estimate([question.instructions, option]) for option in options]


def _cut(tokens: int, inquiry: Inquiry) -> JudgeError:
    room = max(0, tokens * _BYTES_PER_TOKEN - max(_sizes(inquiry)))
    return JudgeError(Fault.CUT, f"it stops after about {tokens:,} tokens", room=room)
