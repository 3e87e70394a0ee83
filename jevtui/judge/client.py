"""Asks a judge: scrubbed, cached, shared between identical requests and taken in turns."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from pydantic import JsonValue
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from jevtui.judge.cache import ReplyCache
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.lanes import Lanes
from jevtui.judge.questions import Question, Reply
from jevtui.protocol.messages import Decider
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


@dataclass(frozen=True)
class Judged:
    reply: Reply
    cache_key: str
    from_cache: bool = False
    from_lean_state: bool = False
    from_chat_model: bool = False

    @property
    def by(self) -> Decider:
        if self.from_chat_model:
            return "fallback"
        return "cache" if self.from_cache else "judge"


class Body(NamedTuple):
    content: bytes
    cache_key: str


class Respondent(Protocol):
    """Jev at a deployment, or a chat model."""

    @property
    def address(self) -> str: ...

    @property
    def model(self) -> str: ...

    async def answer(self, inquiry: Inquiry, body: Body) -> Judged: ...


@dataclass
class _Flight:
    task: asyncio.Task[Judged]
    waiters: int = 0


class Judge:
    def __init__(self, cache: ReplyCache) -> None:
        self._cache = cache
        self._lanes: defaultdict[str, Lanes] = defaultdict(Lanes)
        self._flights: dict[str, _Flight] = {}
        self._bulk_encoding = asyncio.Lock()

    async def ask(self, respondent: Respondent, inquiry: Inquiry) -> Judged:
        """Raises `JudgeError` unless every question got a valid answer."""
        body = await self._encode(respondent, inquiry)
        key = body.cache_key
        if inquiry.use_cache and (reply := await self._cache.get(key)):
            return Judged(reply, key, from_cache=True)
        if is_first := key not in self._flights:
            self._flights[key] = _Flight(asyncio.create_task(self._call(respondent, inquiry, body)))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            # One caller's withdrawal must not cancel the call for the others.
            judged = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                self._flights.pop(key).task.cancel()
        return judged if is_first else replace(judged, from_cache=True)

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

    async def _call(self, respondent: Respondent, inquiry: Inquiry, body: Body) -> Judged:
        async with self._lanes[respondent.address].turn(is_bulk=inquiry.is_bulk):
            judged = await respondent.answer(inquiry, body)
        if inquiry.use_cache:
            self._cache.put(judged.cache_key, judged.reply)
        return judged


def encode(respondent: Respondent, state: JsonValue, questions: Questions) -> Body:
    """All that is sent to any judge passes through here."""
    content = b'{"model":%b,"state":%b,"questions":%b}' % (
        to_json(respondent.model),
        to_json(scrub_json(state)),
        questions.encoded,
    )
    return Body(content, hashlib.sha256(respondent.address.encode() + content).hexdigest())
