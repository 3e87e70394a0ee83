"""Asks the judge: scrubbed, cached, shared between identical requests and retried in a budget."""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import JsonValue
from pydantic_core import to_json, to_jsonable_python
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from jevtui.judge.cache import ReplyCache
from jevtui.judge.faults import OVERSIZED, TRANSIENT, JudgeError
from jevtui.judge.providers import Deployment
from jevtui.judge.questions import Noul, Question, Reply, validated_reply
from jevtui.protocol.messages import Decider
from jevtui.secrets.values import scrub_json

if TYPE_CHECKING:
    from jevtui.judge.transport import Transport

# An attempt that is not the last gets this share of the time left, so that a retry fits.
ATTEMPT_SHARE = 0.6
_BACKOFF = wait_exponential(multiplier=0.25, max=5) + wait_random(0, 0.1)


class Questions:
    """Questions by id, scrubbed and encoded once however often they are asked."""

    def __init__(self, by_id: Mapping[str, Question]) -> None:
        self.by_id = by_id
        self.encoded = to_json(scrub_json(to_jsonable_python(by_id, exclude_none=True)))


@dataclass(frozen=True)
class Inquiry:
    state: JsonValue
    questions: Questions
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

    @property
    def by(self) -> Decider:
        return "cache" if self.from_cache else "judge"


class Judge:
    def __init__(self, cache: ReplyCache) -> None:
        self._cache = cache
        self._transports: dict[bool, Transport] = {}
        self._in_flight: dict[str, asyncio.Task[Judged]] = {}

    async def ask(self, deployment: Deployment, inquiry: Inquiry) -> Judged:
        """Raises `JudgeError` unless every question got a valid answer."""
        body, key = _encode(deployment, inquiry.state, inquiry.questions)
        if inquiry.use_cache and (reply := await self._cache.get(key)):
            return Judged(reply, key, from_cache=True)
        if is_first := key not in self._in_flight:
            task = asyncio.create_task(self._call(deployment, inquiry, body, key))
            self._in_flight[key] = task
            task.add_done_callback(lambda _: self._in_flight.pop(key))
        # One caller's withdrawal must not cancel the call for the others.
        judged = await asyncio.shield(self._in_flight[key])
        return judged if is_first else replace(judged, from_cache=True)

    async def ping(self, deployment: Deployment) -> Reply:
        questions = Questions({"ping": Noul(instructions="Is `text` a greeting?")})
        inquiry = Inquiry({"text": "Hello"}, questions, seconds=8, retries=1, use_cache=False)
        return (await self.ask(deployment, inquiry)).reply

    async def aclose(self) -> None:
        for task in self._in_flight.values():
            task.cancel()
        for transport in self._transports.values():
            await transport.close()

    async def _call(
        self, deployment: Deployment, inquiry: Inquiry, body: bytes, key: str
    ) -> Judged:
        transport = self._transport_for(deployment)
        deadline = time.monotonic() + inquiry.seconds
        can_shrink = inquiry.lean_state is not None
        worth_retrying = TRANSIENT | OVERSIZED if can_shrink else TRANSIENT
        async for attempt in AsyncRetrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, JudgeError) and error.fault in worth_retrying
            ),
            wait=_wait,
            stop=stop_after_attempt(inquiry.retries + 1) | stop_before_delay(inquiry.seconds),
            reraise=True,
        ):
            number = attempt.retry_state.attempt_number
            is_lean = can_shrink and number > 1
            if is_lean:
                body, key = _encode(deployment, inquiry.lean_state, inquiry.questions)
            share = 1 if number > inquiry.retries else ATTEMPT_SHARE
            with attempt:
                content = await transport.post(
                    deployment, body, (deadline - time.monotonic()) * share
                )
        reply = validated_reply(content, inquiry.questions.by_id)
        if inquiry.use_cache:
            self._cache.put(key, reply)
        return Judged(reply, key, from_lean_state=is_lean)

    def _transport_for(self, deployment: Deployment) -> "Transport":
        # Imported late: an engine with no judge starts faster and stays smaller without httpx.
        from jevtui.judge.transport import Transport

        if deployment.is_local not in self._transports:
            self._transports[deployment.is_local] = Transport(is_local=deployment.is_local)
        return self._transports[deployment.is_local]


def _encode(deployment: Deployment, state: JsonValue, questions: Questions) -> tuple[bytes, str]:
    """The request's body and its cache key. All that is sent passes through here."""
    body = b'{"model":%b,"state":%b,"questions":%b}' % (
        to_json(deployment.model),
        to_json(scrub_json(state)),
        questions.encoded,
    )
    return body, hashlib.sha256(deployment.url.encode() + body).hexdigest()


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, JudgeError) and error.retry_after is not None:
        return max(0, error.retry_after)
    return _BACKOFF(state)
