"""One HTTP exchange with a deployment, over a pooled connection."""

import asyncio
import logging
import ssl
import time
from email.utils import parsedate_to_datetime

import httpx

from jevtui import __version__
from jevtui.judge.call_queue import MAX_PARALLEL_CALLS
from jevtui.judge.faults import OF_THE_KEY, Fault, JudgeError, error_for
from jevtui.judge.providers import Deployment

log = logging.getLogger(__name__)

MAX_REPLY_BYTES = 4 * 1024 * 1024
KEEP_ALIVE_SECONDS = 120


class Transport:
    def __init__(self, *, is_local: bool) -> None:
        try:
            self._http = httpx.AsyncClient(
                headers={"User-Agent": f"jevtui/{__version__}", "Content-Type": "application/json"},
                # The queue bounds the calls. A wait for the pool would count as the judge's time.
                limits=httpx.Limits(
                    max_keepalive_connections=MAX_PARALLEL_CALLS,
                    keepalive_expiry=KEEP_ALIVE_SECONDS,
                ),
                # httpx times each read, which a trickling server defeats; `post` times the whole.
                timeout=None,
                # A proxy must not see a clear-text request that was meant for this machine.
                trust_env=not is_local,
            )
        except (ValueError, httpx.InvalidURL) as error:
            raise JudgeError(Fault.SETUP, f"a *_PROXY variable cannot be used: {error}") from error
        except OSError as error:
            raise JudgeError(Fault.SETUP, f"SSL_CERT_FILE cannot be used: {error}") from error

    async def post(self, deployment: Deployment, body: bytes, seconds: float) -> bytes:
        try:
            async with asyncio.timeout(seconds):
                response, content = await self._exchange(deployment, body)
        except TimeoutError as error:
            raise JudgeError(Fault.TIMEOUT) from error
        # httpx passes on a TLS error that comes after the handshake.
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            cause = _without_key(str(error), deployment) or type(error).__name__
            raise JudgeError(Fault.UNREACHABLE, cause) from error
        request_id = _without_key(response.headers.get("x-typesafe-request-id", ""), deployment)
        log.info("%s answered %d, request id %r", deployment, response.status_code, request_id)
        if response.status_code == httpx.codes.OK:
            return content
        text = _without_key(content.decode(errors="replace"), deployment)
        refusal = error_for(response.status_code, text, _retry_after(response.headers))
        if refusal.fault in OF_THE_KEY and not deployment.key.value:
            raise JudgeError(Fault.NO_KEY, refusal.detail)
        raise refusal

    async def close(self) -> None:
        await self._http.aclose()

    async def _exchange(self, deployment: Deployment, body: bytes) -> tuple[httpx.Response, bytes]:
        key = deployment.key.value
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        content = bytearray()
        async with self._http.stream(
            "POST", deployment.url, content=body, headers=headers
        ) as reply:
            async for chunk in reply.aiter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise JudgeError(Fault.NONSENSE, f"it is over {MAX_REPLY_BYTES:,} bytes")
        return reply, bytes(content)


def _without_key(text: str, deployment: Deployment) -> str:
    """A server may quote the key, and not every key has a form that scrubbing knows."""
    key = deployment.key.value
    return text.replace(key, "[REDACTED:judge-key]") if key else text


def _retry_after(headers: httpx.Headers) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers.get("retry-after", "")
        if value[:1].isdigit():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
