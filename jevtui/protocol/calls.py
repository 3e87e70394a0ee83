"""The calls that one end of a connection has made, until their replies come."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jevtui.errors import JevtuiError
from jevtui.protocol import rpc


class OpenCalls:
    def __init__(self, send: Callable[[bytes], object], ids: Iterator[rpc.RequestId]) -> None:
        self._send, self._ids = send, ids
        self._replies: dict[rpc.RequestId, asyncio.Future[Mapping[str, Any]]] = {}

    def __contains__(self, call_id: rpc.RequestId) -> bool:
        return call_id in self._replies

    async def call(self, method: str, params: object) -> Any:
        call_id = next(self._ids)
        self._replies[call_id] = reply = asyncio.get_running_loop().create_future()
        try:
            self._send(rpc.request(call_id, method, params))
            return rpc.outcome(await reply)
        finally:
            del self._replies[call_id]

    def settle(self, reply: Mapping[str, Any]) -> bool:
        """Returns whether a call was waiting for it."""
        waiting = self._replies.get(reply["id"])
        if waiting is None or waiting.done():
            return False
        waiting.set_result(reply)
        return True

    def fail_all(self, error: JevtuiError) -> None:
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_exception(error)
