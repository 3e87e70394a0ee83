"""A stored message, whichever version wrote it. Nothing here is scrubbed yet."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

Kind = Literal["user", "assistant", "tool", "switch", "event"]
# What picking a value out of damaged JSON can raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
# Rules and the ledger know a tool by its name in version 2, which keeps old names in its copies.
_RENAMED = {"bash": "shell", "task": "subagent", "apply_patch": "patch"}


class Call(NamedTuple):
    id: str
    tool: str
    # It is streaming, running, completed, or ended in an error.
    status: str
    input: dict[str, Any]
    # Whether a tool that may do anything fetched something.
    has_fetched: bool = False
    # In a few words, such as "exit 2". Empty unless it has ended badly.
    failure: str = ""


class Part(NamedTuple):
    kind: Kind
    # Of a call, its result.
    text: str
    call: Call | None = None


class Message(NamedTuple):
    # Later messages of a session have greater ones.
    number: int
    time: int
    parts: list[Part]


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def well_formed(text: str) -> str:
    """A text that was cut inside a character cannot be shown or sent on as it is."""
    return text.encode(errors="replace").decode()


def tool_part(
    call: object, tool: object, state: dict[str, Any], result: object, *, has_fetched: bool = False
) -> Part:
    # While a call is still streaming in, its input is text.
    given = state["input"] if isinstance(state.get("input"), dict) else {}
    name, status = _RENAMED.get(as_text(tool), as_text(tool)), as_text(state["status"])
    made = Call(as_text(call), name, status, given, has_fetched, _failure(name, state))
    return Part("tool", as_text(result), made)


def _failure(tool: str, state: dict[str, Any]) -> str:
    """OpenCode calls a command completed whatever its exit code."""
    match state:
        case {"status": "error"}:
            return "failed"
        # Version 1 turns a call to a tool that does not exist into a call to this one.
        case {"status": "completed"} if tool == "invalid":
            return "failed"
        case {"status": "completed", "metadata": {"exit": int(code)}} if code:
            return f"exit {code}"
        case {"status": "completed", "metadata": {"exit": None} | {"timeout": True}}:
            return "stopped"
    return ""


def unknown(what: str, kind: object) -> Part:
    return Part("event", f"unknown {what} type: {kind}")


def readable(what: str, parse: Callable[..., Iterable[Part]], *stored: object) -> list[Part]:
    """What is damaged shows as such, and hides nothing beside it."""
    try:
        return list(parse(*stored))
    except DAMAGE:
        return [Part("event", f"a {what} that cannot be read")]
