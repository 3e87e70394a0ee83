"""One call to a System One server, retried within its time limit."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from jevtui.judge.client import Body, Inquiry, encode
from jevtui.judge.faults import OVERSIZED, TRANSIENT, Fault, JudgeError
from jevtui.judge.input_limit import InputLimit, check_word_count
from jevtui.judge.probes import LONGEST_TOKENS, Measurement
from jevtui.judge.providers import Deployment
from jevtui.judge.questions import Reply, validated_reply

if TYPE_CHECKING:
    from jevtui.judge.transport import Transport

# An attempt that is not the last gets this share of the time left, so that a retry fits.
ATTEMPT_SHARE = 0.6
_BACKOFF = wait_exponential(multiplier=0.25, max=5) + wait_random(0, 0.1)


class Jev:
    def __init__(self, deployment: Deployment, transport: "Transport", limit: InputLimit) -> None:
        self._deployment, self._transport, self._limit = deployment, transport, limit
        self.model = deployment.model
        # The suffix keeps out cached answers that were stored before this check for cut input.
        self.address = deployment.url if deployment.is_hosted_jev else f"{deployment.url} read"

    async def answer(self, inquiry: Inquiry, body: Body) -> Reply:
        deadline = time.monotonic() + inquiry.seconds
        can_shrink = inquiry.lean_state is not None
        worth_retrying = TRANSIENT | OVERSIZED if can_shrink else TRANSIENT
        async for attempt in _attempts(inquiry, worth_retrying):
            number = attempt.retry_state.attempt_number
            if is_lean := can_shrink and number > 1:
                inquiry = replace(inquiry, state=inquiry.lean_state)
                body = encode(self, inquiry.state, inquiry.questions)
            # A small model goes on with an abandoned call, so a retry would only queue behind it.
            is_small = self._limit.known and self._limit.known.cuts
            share = 1 if number > inquiry.retries or is_small else ATTEMPT_SHARE
            with attempt:
                self._limit.check_request(inquiry)
                reply = await self._post(inquiry, body, (deadline - time.monotonic()) * share)
                await self._require_read_whole(inquiry, body, reply, deadline)
        return reply.model_copy(update={"cache_key": body.cache_key, "from_lean_state": is_lean})

    async def measure_limit(self, seconds: float) -> Measurement:
        """What can be learnt in that time. Steps spare a server with a small limit a long input."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for tokens in (1000, 4000, LONGEST_TOKENS - 1):
                    await self._limit.measure(tokens, self._send_probe)
        if not self._limit.known:
            raise JudgeError(Fault.TIMEOUT, "the measurement goes on, so check again in a minute")
        return self._limit.known

    async def _post(self, inquiry: Inquiry, body: Body, seconds: float) -> Reply:
        content = await self._transport.post(self._deployment, body.content, seconds)
        return validated_reply(content, inquiry.questions.by_id)

    async def _require_read_whole(
        self, inquiry: Inquiry, body: Body, reply: Reply, deadline: float
    ) -> None:
        tokens = reply.usage.input_tokens
        if self._deployment.is_hosted_jev:
            check_word_count(inquiry, body.content, tokens)
            return
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._limit.check_reply(inquiry, body.content, tokens, self._send_probe)
        except TimeoutError as error:
            raise JudgeError(Fault.TIMEOUT, "its input limit is still being measured") from error

    async def _send_probe(self, probe: Inquiry) -> Reply:
        body = encode(self, probe.state, probe.questions)
        return await self._post(probe, body, probe.seconds)


def _attempts(inquiry: Inquiry, worth_retrying: frozenset[Fault]) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception(
            lambda error: isinstance(error, JudgeError) and error.fault in worth_retrying
        ),
        wait=_wait,
        stop=stop_after_attempt(inquiry.retries + 1) | stop_before_delay(inquiry.seconds),
        reraise=True,
    )


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, JudgeError) and error.retry_after is not None:
        return max(0, error.retry_after)
    return _BACKOFF(state)
