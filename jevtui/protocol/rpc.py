"""JSON-RPC 2.0 for the engine and every client: one message on each line.

A request needs only the standard library, so that a command that asks once starts quickly.
"""

import json
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from jevtui.errors import JevtuiError

RequestId = int | str | None


class ErrorCode(IntEnum):
    PARSE = -32700
    INVALID_REQUEST = -32600
    UNKNOWN_METHOD = -32601
    INVALID_PARAMS = -32602
    INTERNAL = -32603
    REFUSED = -32000


def request(request_id: RequestId, method: str, params: object) -> bytes:
    return _plain_line(_message(id=request_id, method=method, params=params))


def notification(method: str, params: object) -> bytes:
    return _line(_message(method=method, params=params))


def result(request_id: RequestId, value: object) -> bytes:
    return _line(_message(id=request_id, result=value))


def error(request_id: RequestId, code: ErrorCode, message: str) -> bytes:
    return _line(_message(id=request_id, error={"code": code, "message": message}))


def is_reply(message: Mapping[str, object]) -> bool:
    return "result" in message or "error" in message


def outcome(reply: Mapping[str, Any]) -> Any:
    """A reply's result. Its error is raised as a `JevtuiError`."""
    if failure := reply.get("error"):
        raise JevtuiError(str(failure.get("message") if isinstance(failure, dict) else failure))
    return reply.get("result")


def _message(**fields: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", **fields}


def _line(message: object) -> bytes:
    import pydantic_core

    try:
        return pydantic_core.to_json(message, by_alias=True) + b"\n"
    except pydantic_core.PydanticSerializationError:
        # A file's name need not be UTF-8, and one such card must not cost a dashboard all others.
        return _plain_line(message)


def _plain_line(message: object) -> bytes:
    text = json.dumps(
        message, ensure_ascii=False, separators=(",", ":"), default=lambda model: model.model_dump()
    )
    return text.encode(errors="replace") + b"\n"
