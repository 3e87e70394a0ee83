"""One client's calls, each answered on its own, and the engine's calls to that client."""

import asyncio
import logging
import re
import socket
import struct
import sys
from collections.abc import Callable
from itertools import count
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from jevtui.engine.wire import Wire
from jevtui.errors import JevtuiError
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc
from jevtui.protocol.calls import OpenCalls
from jevtui.protocol.methods import Method, mistakes_in
from jevtui.protocol.rpc import ErrorCode
from jevtui.secrets.values import scrub

log = logging.getLogger(__name__)

# Parsed, a small value takes many times its bytes.
MAX_MESSAGE_VALUES = 250_000
# What one client may have unanswered. To stop reading instead would shut out its withdrawals.
MAX_OPEN_CALLS = 1000
MAX_OPEN_BYTES = 4 * MAX_MESSAGE_BYTES
_GONE = "OpenCode went away before it answered."
_BUSY = (
    f"Too much is unanswered at once: the limit is {MAX_OPEN_CALLS:,} calls "
    f"or {MAX_OPEN_BYTES:,} bytes. Try again when some have ended."
)
_LEADING_ID = re.compile(
    rb'\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*\s*"id"\s*:\s*(\d{1,18}|"[\w-]+")'
)


class Connection(Wire):
    def __init__(
        self,
        find_method: Callable[[str], Method | None],
        on_open: Callable[["Connection"], None],
        on_close: Callable[["Connection"], None],
    ) -> None:
        super().__init__()
        self._find_method, self._on_open, self._on_close = find_method, on_open, on_close
        self._open: set[asyncio.Task[None]] = set()
        self._open_bytes = 0
        self._calls = OpenCalls(self.send, (f"engine-{number}" for number in count(1)))
        self.is_closed = False

    @property
    def pid(self) -> int:
        try:
            return _peer_pid(self.transport.get_extra_info("socket"))
        except OSError as error:
            raise JevtuiError("Refused: the calling process has gone.") from error

    def notify(self, method: str, params: object) -> None:
        self.send_soon(rpc.notification(method, params))

    async def call(self, method: str, params: object) -> Any:
        if self.is_closed:
            raise JevtuiError(_GONE)
        try:
            return await self._calls.call(method, params)
        except JevtuiError as error:
            raise JevtuiError(scrub(str(error))) from None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._on_open(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.is_closed = True
        self._calls.fail_all(JevtuiError(_GONE))
        self._on_close(self)

    def line_too_long(self, start: bytes) -> None:
        self._refuse(start, f"The message is over the limit of {MAX_MESSAGE_BYTES:,} bytes.")

    def line_received(self, line: bytes) -> None:
        if _has_too_many_values(line):
            self._refuse(line, f"The message is over the limit of {MAX_MESSAGE_VALUES:,} values.")
            return
        try:
            message = from_json(line, allow_inf_nan=False)
        except ValueError as error:
            self._refuse(line, f"This is not JSON: {error}.", ErrorCode.PARSE)
            return
        if not isinstance(message, dict):
            message = {}
        request_id = message.get("id")
        if not isinstance(request_id, int | str | None):
            self._refuse(b"", "An id is a whole number or a string.")
        elif isinstance(request_id, str) and rpc.is_reply(message):
            self._calls.settle(message)
        elif not isinstance(message.get("method"), str):
            problem = "A message is an object with a method."
            self.send(rpc.error(request_id, ErrorCode.INVALID_REQUEST, problem))
        elif len(self._open) < MAX_OPEN_CALLS and self._open_bytes + len(line) <= MAX_OPEN_BYTES:
            self._open_bytes += len(line)
            self._open.add(self._loop.create_task(self._answer(message, len(line))))
        elif "id" in message:
            self.send(rpc.error(request_id, ErrorCode.REFUSED, _BUSY))

    def _refuse(
        self, line: bytes, problem: str, code: ErrorCode = ErrorCode.INVALID_REQUEST
    ) -> None:
        """Tell whoever waits for a line that cannot be read: the client, or a call of ours."""
        match = _LEADING_ID.match(line, 0, 200)
        request_id = match and (int(match[1]) if match[1].isdigit() else match[1][1:-1].decode())
        if request_id in self._calls:
            self._calls.settle({"id": request_id, "error": problem})
        else:
            self.send(rpc.error(request_id, code, problem))

    async def _answer(self, message: dict[str, Any], size: int) -> None:
        name, request_id = message["method"], message.get("id")
        task = asyncio.current_task()
        try:
            reply = await self._call(request_id, name, message.get("params") or {})
        except JevtuiError as error:
            reply = rpc.error(request_id, ErrorCode.REFUSED, str(error))
        except Exception as error:
            # A fault of ours costs this request, which the plugin then denies, and no other.
            log.exception("%s failed", name)
            reply = rpc.error(request_id, ErrorCode.INTERNAL, scrub(f"jevtui failed: {error!r}"))
        finally:
            self._open.discard(task)
            self._open_bytes -= size
        if "id" in message:
            self.send(reply)

    async def _call(self, request_id: rpc.RequestId, name: str, params: object) -> bytes:
        if not (method := self._find_method(name)):
            return rpc.error(request_id, ErrorCode.UNKNOWN_METHOD, f"No method {name[:80]!r}.")
        try:
            arguments = method.params.model_validate(params)
        except ValidationError as error:
            return rpc.error(request_id, ErrorCode.INVALID_PARAMS, mistakes_in(error, "params"))
        return rpc.result(request_id, await method.handler(self, arguments))


def _has_too_many_values(line: bytes) -> bool:
    def at_most(text: bytes | bytearray) -> int:
        return sum(map(text.count, b",[{"))

    if len(line) <= MAX_MESSAGE_VALUES or at_most(line) <= MAX_MESSAGE_VALUES:
        return False
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A string with its key has four quotes.
    if unescaped.count(b'"') > 4 * MAX_MESSAGE_VALUES:
        return True
    outside_strings = bytearray()
    for piece in unescaped.split(b'"')[::2]:
        outside_strings += piece
    return at_most(outside_strings) > MAX_MESSAGE_VALUES


def _peer_pid(peer: socket.socket) -> int:
    if sys.platform == "darwin":
        local_level, peer_pid_option = 0, 2
        return int(peer.getsockopt(local_level, peer_pid_option))
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    return int(struct.unpack("3i", credentials)[0])
