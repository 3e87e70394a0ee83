"""A method of the engine, and the client that called it."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ValidationError

_MISTAKES_NAMED = 5
# pydantic describes all or none, and a description takes a hundred times its input's memory.
_MISTAKES_READ = 1000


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


def mistakes_in(error: ValidationError, whole: str) -> str:
    """The first few, each with its place in what is called `whole`."""
    if error.error_count() > _MISTAKES_READ:
        return f"{whole}: {error.error_count():,} values are wrong or missing."
    places = (
        f"{'.'.join(map(str, each['loc'])) or whole}: {each['msg']}"
        for each in error.errors()[:_MISTAKES_NAMED]
    )
    return f"{'; '.join(places)}."
