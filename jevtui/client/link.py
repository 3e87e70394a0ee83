"""A lasting connection to the engine, which also hears its notifications."""

import asyncio
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json

from jevtui.client.commands import EngineNotRunning
from jevtui.errors import JevtuiError
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc

# A snapshot holds many cards.
_LONGEST_LINE = 32 * MAX_MESSAGE_BYTES


class Link:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_notification: Callable[[str, Any], object],
    ) -> None:
        self._writer, self._on_notification = writer, on_notification
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self.listening = asyncio.create_task(self._listen(reader))

    @classmethod
    async def open(cls, socket: Path, on_notification: Callable[[str, Any], object]) -> Self:
        try:
            streams = await asyncio.open_unix_connection(socket, limit=_LONGEST_LINE)
        except OSError as error:
            raise EngineNotRunning("The engine is not running.") from error
        return cls(*streams, on_notification)

    async def call(self, method: str, params: object = None) -> Any:
        if self.listening.done():
            raise EngineNotRunning("The engine is not running.")
        request_id = next(self._ids)
        self._calls[request_id] = reply = asyncio.get_running_loop().create_future()
        self._writer.write(rpc.request(request_id, method, params or {}))
        return await reply

    def close(self) -> None:
        self._writer.close()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while True:
                message = from_json(await reader.readuntil())
                if "method" in message:
                    self._on_notification(message["method"], message["params"])
                elif (reply := self._calls.pop(message["id"], None)) and not reply.done():
                    if "error" in message:
                        reply.set_exception(JevtuiError(message["error"]["message"]))
                    else:
                        reply.set_result(message["result"])
                    # The caller sees its reply before any notification that came after it.
                    await asyncio.sleep(0)
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            self.close()
            for reply in self._calls.values():
                if not reply.done():
                    reply.set_exception(EngineNotRunning("The engine stopped before it answered."))
