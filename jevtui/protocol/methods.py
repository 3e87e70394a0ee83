"""A method of the engine, and the client that called it."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel


class Caller(Protocol):
    is_closed: bool

    @property
    def pid(self) -> int: ...

    def notify(self, method: str, params: object) -> None: ...

    async def call(self, method: str, params: object) -> Any:
        """Raises `JevtuiError` if the client refuses or goes away. It sets no time limit."""


class Method(NamedTuple):
    params: type[BaseModel]
    handler: Callable[[Caller, Any], Awaitable[object]]
