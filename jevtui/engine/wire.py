"""A socket as lines in and lines out, bounded so that no client can crowd out another."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import deque
from typing import cast

from jevtui.protocol import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

# A client that has stopped reading is dropped, and sooner if it misses only what it can ask for.
MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES
MAX_UNREAD_NEWS_BYTES = MAX_MESSAGE_BYTES


class Wire(asyncio.Protocol, ABC):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._unfinished = bytearray()
        self._is_skipping = False
        self._lines: deque[bytes] = deque()
        # Not left to the transport, which from Python 3.12 adds up its backlog at every write.
        self._outgoing = bytearray()
        self._is_blocked = False

    @abstractmethod
    def line_received(self, line: bytes) -> None: ...

    @abstractmethod
    def line_too_long(self, start: bytes) -> None: ...

    def send(self, line: bytes) -> None:
        self._queue(line, MAX_UNREAD_BYTES)
        self._flush()

    def send_soon(self, line: bytes, *, is_news: bool = False) -> None:
        """In order, but in one write with whatever else this turn of the loop sends."""
        if not self._outgoing:
            self._loop.call_soon(self._flush)
        self._queue(line, MAX_UNREAD_NEWS_BYTES if is_news else MAX_UNREAD_BYTES)

    def close(self) -> None:
        self._flush()
        self.transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        # Timed-out holds and withheld pages keep their client for long after.
        self._outgoing.clear()
        self._unfinished.clear()

    def pause_writing(self) -> None:
        self._is_blocked = True

    def resume_writing(self) -> None:
        self._is_blocked = False
        self._flush()

    def data_received(self, data: bytes) -> None:
        *complete, rest = data.split(b"\n")
        for piece in complete:
            self._collect(piece)
            if self._unfinished and not self._unfinished.isspace():
                self._lines.append(bytes(self._unfinished))
            self._unfinished.clear()
            self._is_skipping = False
        self._collect(rest)
        if self._lines:
            self._hand_on()

    def _hand_on(self) -> None:
        """One line a turn, so that a burst waits in its own socket and others get theirs in."""
        self.line_received(self._lines.popleft())
        if self._lines:
            self.transport.pause_reading()
            self._loop.call_soon(self._hand_on)
        else:
            self.transport.resume_reading()

    def _collect(self, piece: bytes) -> None:
        if self._is_skipping:
            return
        self._unfinished += piece
        if len(self._unfinished) > MAX_MESSAGE_BYTES:
            self.line_too_long(bytes(self._unfinished[:200]))
            self._unfinished.clear()
            self._is_skipping = True

    def _queue(self, line: bytes, most_unread: int) -> None:
        if self.transport.is_closing():
            return
        if len(self._outgoing) > most_unread:
            log.warning("dropping a client that has stopped reading")
            self.transport.abort()
        else:
            self._outgoing += line

    def _flush(self) -> None:
        if self._outgoing and not self._is_blocked and not self.transport.is_closing():
            lines, self._outgoing = self._outgoing, bytearray()
            self.transport.write(lines)
