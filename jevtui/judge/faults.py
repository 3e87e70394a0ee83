"""Each way that a judgment can fail, with its own message."""

import json
import re
from enum import Enum

from jevtui.errors import JevtuiError
from jevtui.secrets.values import scrub
from jevtui.text import elide, one_line


class Fault(Enum):
    SETUP = "The judge is not set up correctly"
    KEY = "The judge rejected the key. Check that it is current and for this deployment"
    NO_KEY = "The judge wants a key, and none was found for it. Set JEV_API_KEY"
    FORBIDDEN = "The key is missing or may not use this model. Check the key's permissions"
    FUNDS = "The judge's account has no funds. Add credit"
    MODEL = "The judge does not know this model. Set `model` to one that it offers"
    FIREWALL = "A firewall in front of the judge refused this content. The key is fine"
    TOO_LONG = "The request has more tokens than the judge takes"
    TOO_LARGE = "The request has more bytes than the judge takes"
    CUT = "The judge reads only part of a request this long, so its answer does not count"
    INVALID = "The judge found the request invalid"
    ENDPOINT = "There is no System One service at this address. Check `provider` or JEV_ENDPOINT"
    RATE_LIMIT = "The judge is limiting the rate of requests"
    OVERLOADED = "The judge is overloaded"
    OUTAGE = "The judge's service is failing"
    TIMEOUT = "The judge did not answer in time"
    UNREACHABLE = "The judge cannot be reached"
    NONSENSE = "The judge's answer makes no sense"
    CHAT_MODEL = "OpenCode does not have this model. Set `fallbackModel` to one that it lists"
    NO_OPENCODE = "The chat model is reached through OpenCode, and none is running"
    REDEFINED = "The chat model does not judge where the workspace's config redefines its provider"


TRANSIENT = frozenset(
    {Fault.RATE_LIMIT, Fault.OVERLOADED, Fault.OUTAGE, Fault.TIMEOUT, Fault.UNREACHABLE}
)
OVERSIZED = frozenset({Fault.TOO_LONG, Fault.TOO_LARGE, Fault.CUT})
OF_THE_KEY = frozenset({Fault.KEY, Fault.NO_KEY, Fault.FORBIDDEN})
# These last until the user fixes them.
ACTIONABLE = OF_THE_KEY | {
    Fault.SETUP,
    Fault.FUNDS,
    Fault.MODEL,
    Fault.ENDPOINT,
    Fault.CHAT_MODEL,
    Fault.REDEFINED,
}
_BY_STATUS = {
    401: Fault.KEY,
    402: Fault.FUNDS,
    403: Fault.FORBIDDEN,
    404: Fault.ENDPOINT,
    405: Fault.ENDPOINT,
    408: Fault.TIMEOUT,
    413: Fault.TOO_LARGE,
    429: Fault.RATE_LIMIT,
    529: Fault.OVERLOADED,
}
_WORN_KEY = re.compile(
    r"(?:expired|revoked|invalid)[ _](?:api[ _])?(?:key|credential)"
    r"|(?:key|credential|token) (?:is |has |was |been ){0,2}(?:expired|revoked)",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"(?:unknown|unsupported|not a valid) model"
    r"|model[ _](?:\S{1,200} )?(?:is )?(?:not[ _](?:found|supported)|unavailable|does not exist)",
    re.IGNORECASE,
)


class JudgeError(JevtuiError):
    def __init__(
        self,
        fault: Fault,
        detail: str = "",
        retry_after: float | None = None,
        room: int | None = None,
    ) -> None:
        detail = elide(one_line(scrub(detail)), 200)
        super().__init__(f"{fault.value} ({detail})." if detail else f"{fault.value}.")
        self.fault, self.detail = fault, detail
        self.retry_after = retry_after
        # About how many bytes of state would have fitted, if that is known.
        self.room = room


def error_for(status: int, body: str, retry_after: float | None) -> JudgeError:
    explanation = _explanation(body)
    detail = f"HTTP {status}: {explanation}" if explanation else f"HTTP {status}"
    return JudgeError(_classify(status, body), detail, retry_after)


def _classify(status: int, body: str) -> Fault:
    # Gateways wrap the service's errors, so only substrings can be relied on.
    if "max_tokens_exceeded" in body:
        return Fault.TOO_LONG
    if status == 400 and "api_usage_error" in body:
        return Fault.MODEL
    if status == 403 and body.lstrip().startswith("<"):
        return Fault.FIREWALL
    if status == 422 and "upstream" in body.lower():
        return Fault.OUTAGE
    if status in (400, 401, 404, 422) and _UNKNOWN_MODEL.search(body):
        return Fault.MODEL
    if status in (400, 403, 422) and _WORN_KEY.search(body):
        return Fault.KEY
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return Fault.OUTAGE
    return Fault.INVALID if status >= 400 else Fault.ENDPOINT


def _explanation(body: str) -> str:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    while not isinstance(value, str):
        if isinstance(value, list) and value:
            value = value[0]
        elif isinstance(value, dict):
            keys = ("detail", "error", "message", "msg", "error_type")
            value = next((value[key] for key in keys if value.get(key)), "")
        else:
            return ""
    return value
