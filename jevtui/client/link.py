"""A lasting connection to the engine, which also hears what the engine sends unasked."""

import asyncio
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json

from jevtui.errors import EngineNotRunning
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc
from jevtui.protocol.calls import OpenCalls

# A snapshot holds many cards.
_LONGEST_LINE = 32 * MAX_MESSAGE_BYTES

# Given the method and parameters of a notification or a request. It returns a request's result.
Listener = Callable[[str, Any], object]


class Link:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener: Listener
    ) -> None:
        self._writer, self._listener = writer, listener
        self._calls = OpenCalls(writer.write, itertools.count(1))
        # Replies that no call waited for: its caller had given up, or it was answered twice.
        self.stray_replies = 0
        self.listening = asyncio.create_task(self._listen(reader))

    @classmethod
    async def open(cls, socket: Path, listener: Listener = lambda *_: None) -> Self:
        try:
            streams = await asyncio.open_unix_connection(socket, limit=_LONGEST_LINE)
        except OSError as error:
            raise EngineNotRunning("The engine is not running.") from error
        return cls(*streams, listener)

    async def call(self, method: str, params: object = None) -> Any:
        if self.listening.done():
            raise EngineNotRunning("The engine is not running.")
        return await self._calls.call(method, params or {})

    def close(self) -> None:
        self._writer.close()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while True:
                await self._receive(from_json(await reader.readuntil()))
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            self.close()
            self._calls.fail_all(EngineNotRunning("The engine stopped before it answered."))

    async def _receive(self, message: dict[str, Any]) -> None:
        if not rpc.is_reply(message):
            answer = self._listener(message["method"], message["params"])
            if "id" in message:
                self._writer.write(rpc.result(message["id"], answer))
        elif self._calls.settle(message):
            # The caller sees its reply before any notification that came after it.
            await asyncio.sleep(0)
        else:
            self.stray_replies += 1
