"""One client's socket: cuts the stream into messages and answers each on its own."""

import asyncio
import logging
import re
import socket
import struct
import sys
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import from_json

from jevtui.errors import JevtuiError
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc
from jevtui.protocol.methods import Method
from jevtui.protocol.rpc import ErrorCode
from jevtui.secrets.values import scrub

log = logging.getLogger(__name__)

# A client that has stopped reading is dropped, so that it slows nobody else.
MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES
_GONE = "OpenCode went away before it answered."
_LEADING_ID = re.compile(
    rb'\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*\s*"id"\s*:\s*(\d{1,18})'
)


class Connection(asyncio.Protocol):
    def __init__(
        self,
        methods: Mapping[str, Method],
        on_open: Callable[["Connection"], None],
        on_close: Callable[["Connection"], None],
    ) -> None:
        self._methods, self._on_open, self._on_close = methods, on_open, on_close
        self._line = bytearray()
        self._is_skipping = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._call_ids = count(1)
        self._calls: dict[str, asyncio.Future[dict[str, Any]]] = {}
        self.is_closed = False

    @property
    def pid(self) -> int:
        peer = self._transport.get_extra_info("socket")
        if sys.platform == "darwin":
            local_level, peer_pid_option = 0, 2
            return int(peer.getsockopt(local_level, peer_pid_option))
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])

    def notify(self, method: str, params: object) -> None:
        self.send(rpc.notification(method, params))

    async def call(self, method: str, params: object) -> Any:
        if self.is_closed:
            raise JevtuiError(_GONE)
        call_id = f"engine-{next(self._call_ids)}"
        self._calls[call_id] = answered = asyncio.get_running_loop().create_future()
        self.send(rpc.request(call_id, method, params))
        try:
            reply = await answered
        finally:
            del self._calls[call_id]
        if error := reply.get("error"):
            raise JevtuiError(scrub(str(error.get("message") if type(error) is dict else error)))
        return reply.get("result")

    def send(self, line: bytes) -> None:
        if self._transport.is_closing():
            return
        if self._transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            log.warning("dropping a client that has stopped reading")
            self._transport.abort()
        else:
            self._transport.write(line)

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._on_open(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed = True
        for call_id in self._calls:
            self._settle(call_id, {"error": _GONE})
        self._on_close(self)

    def data_received(self, data: bytes) -> None:
        *complete, rest = data.split(b"\n")
        for piece in complete:
            self._collect(piece)
            if self._line.strip():
                task = asyncio.create_task(self._answer(bytes(self._line)))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            self._line.clear()
            self._is_skipping = False
        self._collect(rest)

    def _settle(self, call_id: str, reply: dict[str, Any]) -> None:
        if (answered := self._calls.get(call_id)) and not answered.done():
            answered.set_result(reply)

    def _collect(self, piece: bytes) -> None:
        if self._is_skipping:
            return
        self._line += piece
        if len(self._line) > MAX_MESSAGE_BYTES:
            problem = f"The message is over the limit of {MAX_MESSAGE_BYTES:,} bytes."
            self.send(rpc.error(_guess_id(self._line), ErrorCode.INVALID_REQUEST, problem))
            self._line.clear()
            self._is_skipping = True

    async def _answer(self, line: bytes) -> None:
        try:
            message = from_json(line, allow_inf_nan=False)
        except ValueError as error:
            self.send(rpc.error(_guess_id(line), ErrorCode.PARSE, f"This is not JSON: {error}."))
            return
        request_id = message.get("id") if isinstance(message, dict) else None
        if isinstance(request_id, str) and ("result" in message or "error" in message):
            self._settle(request_id, message)
            return
        if not isinstance(message, dict) or not isinstance(message.get("method"), str):
            problem = "A message is an object with a method."
            self.send(rpc.error(request_id, ErrorCode.INVALID_REQUEST, problem))
            return
        reply = await self._call(request_id, message["method"], message.get("params") or {})
        if "id" in message:
            self.send(reply)

    async def _call(self, request_id: rpc.RequestId, name: str, params: object) -> bytes:
        if not (method := self._methods.get(name)):
            return rpc.error(request_id, ErrorCode.UNKNOWN_METHOD, f"No method {name[:80]!r}.")
        try:
            arguments = method.params.model_validate(params)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'params'}: {first['msg']}."
            return rpc.error(request_id, ErrorCode.INVALID_PARAMS, problem)
        try:
            return rpc.result(request_id, await method.handler(self, arguments))
        except JevtuiError as error:
            return rpc.error(request_id, ErrorCode.REFUSED, str(error))
        except Exception as error:
            # A fault of ours costs this request, which the plugin then denies, and no other.
            log.exception("%s failed", name)
            return rpc.error(request_id, ErrorCode.INTERNAL, scrub(f"jevtui failed: {error!r}"))


def _guess_id(line: bytes | bytearray) -> int | None:
    match = _LEADING_ID.match(line, 0, 200)
    return int(match[1]) if match else None
