"""Asks a judge: scrubbed, cached, shared between identical requests and taken in turns."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pydantic import JsonValue
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from jevtui.judge.cache import ReplyCache
from jevtui.judge.call_queue import CallQueue
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.questions import Question, Reply
from jevtui.secrets.values import scrub_json

# Up to this size, scrubbing costs the event loop less than a thread would.
SMALL_STATE_BYTES = 8192


class Questions:
    """Questions by id, scrubbed and encoded once however often they are asked."""

    def __init__(self, by_id: Mapping[str, Question]) -> None:
        self.by_id = by_id
        self.encoded = to_json(scrub_json(to_jsonable_python(by_id, exclude_none=True)))


@dataclass(frozen=True)
class Inquiry:
    state: JsonValue
    questions: Questions
    # Counted from when the call's turn comes.
    seconds: float = 30
    retries: int = 2
    # A smaller state for retries, so that a bigger payload never buys a longer wait.
    lean_state: JsonValue = None
    use_cache: bool = True
    # One of many calls, which must leave the connections that an approval needs.
    is_bulk: bool = False


class Body(NamedTuple):
    content: bytes
    cache_key: str


class Respondent(Protocol):
    """Jev at a deployment, or a chat model."""

    @property
    def address(self) -> str: ...

    @property
    def model(self) -> str: ...

    async def answer(self, inquiry: Inquiry, body: Body) -> Reply: ...


@dataclass
class _Flight:
    task: asyncio.Task[Reply]
    waiters: int = 0


class Judge:
    def __init__(self, cache: ReplyCache) -> None:
        self._cache = cache
        self._queues: defaultdict[str, CallQueue] = defaultdict(CallQueue)
        self._flights: dict[str, _Flight] = {}
        self._bulk_encoding = asyncio.Lock()

    async def ask(self, respondent: Respondent, inquiry: Inquiry) -> Reply:
        """Raises `JudgeError` unless every question got a valid answer."""
        body = await self._encode(respondent, inquiry)
        key = body.cache_key
        if inquiry.use_cache and (reply := await self._cache.get(key)):
            return reply.model_copy(update={"cache_key": key, "from_cache": True})
        if is_first := key not in self._flights:
            self._flights[key] = _Flight(asyncio.create_task(self._call(respondent, inquiry, body)))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            # One caller's withdrawal must not cancel the call for the others.
            reply = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                self._flights.pop(key).task.cancel()
        return reply if is_first else reply.model_copy(update={"from_cache": True})

    def cancel_all(self) -> None:
        for flight in self._flights.values():
            flight.task.cancel()

    async def _encode(self, respondent: Respondent, inquiry: Inquiry) -> Body:
        state, questions = inquiry.state, inquiry.questions
        try:
            if not inquiry.is_bulk and len(to_json(state)) <= SMALL_STATE_BYTES:
                return encode(respondent, state, questions)
            # One at a time: each busy thread keeps the event loop waiting for the interpreter.
            async with self._bulk_encoding if inquiry.is_bulk else nullcontext():
                return await asyncio.to_thread(encode, respondent, state, questions)
        except PydanticSerializationError as error:
            raise JudgeError(Fault.INVALID, f"it cannot be sent: {error}") from error

    async def _call(self, respondent: Respondent, inquiry: Inquiry, body: Body) -> Reply:
        async with self._queues[respondent.address].turn(is_bulk=inquiry.is_bulk):
            reply = await respondent.answer(inquiry, body)
        if inquiry.use_cache:
            self._cache.put(reply.cache_key, reply)
        return reply


def encode(respondent: Respondent, state: JsonValue, questions: Questions) -> Body:
    """All that is sent to any judge passes through here."""
    content = b'{"model":%b,"state":%b,"questions":%b}' % (
        to_json(respondent.model),
        to_json(scrub_json(state)),
        questions.encoded,
    )
    return Body(content, hashlib.sha256(respondent.address.encode() + content).hexdigest())
