"""JSON-RPC 2.0 framing: one message on each line."""

import json
from enum import IntEnum

from pydantic_core import PydanticSerializationError, to_json

RequestId = int | str | None


class ErrorCode(IntEnum):
    PARSE = -32700
    INVALID_REQUEST = -32600
    UNKNOWN_METHOD = -32601
    INVALID_PARAMS = -32602
    INTERNAL = -32603
    REFUSED = -32000


def request(request_id: RequestId, method: str, params: object) -> bytes:
    return _line(id=request_id, method=method, params=params)


def notification(method: str, params: object) -> bytes:
    return _line(method=method, params=params)


def result(request_id: RequestId, value: object) -> bytes:
    return _line(id=request_id, result=value)


def error(request_id: RequestId, code: ErrorCode, message: str) -> bytes:
    return _line(id=request_id, error={"code": code, "message": message})


def _line(**fields: object) -> bytes:
    message = {"jsonrpc": "2.0", **fields}
    try:
        return to_json(message, by_alias=True) + b"\n"
    except PydanticSerializationError:
        # A file's name need not be UTF-8, and one such card must not cost a dashboard all others.
        text = json.dumps(message, ensure_ascii=False, default=lambda model: model.model_dump())
        return text.encode(errors="replace") + b"\n"
