"""Jev at a deployment: one call, retried within its time."""

import time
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
from jevtui.judge.faults import OVERSIZED, TRANSIENT, JudgeError
from jevtui.judge.providers import Deployment
from jevtui.judge.questions import Reply, validated_reply

if TYPE_CHECKING:
    from jevtui.judge.transport import Transport

# An attempt that is not the last gets this share of the time left, so that a retry fits.
ATTEMPT_SHARE = 0.6
_BACKOFF = wait_exponential(multiplier=0.25, max=5) + wait_random(0, 0.1)


class Jev:
    def __init__(self, deployment: Deployment, transport: "Transport") -> None:
        self._deployment, self._transport = deployment, transport
        self.address, self.model = deployment.url, deployment.model

    async def answer(self, inquiry: Inquiry, body: Body) -> Reply:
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
                body = encode(self, inquiry.lean_state, inquiry.questions)
            share = 1 if number > inquiry.retries else ATTEMPT_SHARE
            with attempt:
                content = await self._transport.post(
                    self._deployment, body.content, (deadline - time.monotonic()) * share
                )
        reply = validated_reply(content, inquiry.questions.by_id)
        return reply.model_copy(update={"cache_key": body.cache_key, "from_lean_state": is_lean})


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, JudgeError) and error.retry_after is not None:
        return max(0, error.retry_after)
    return _BACKOFF(state)
