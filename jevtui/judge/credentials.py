"""The places where a judge's key may be kept. Each is read for the one deployment named."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly
from jevtui.locations import Locations


@dataclass(frozen=True)
class Key:
    value: str = field(default="", repr=False)
    # Where it was found, in words for the person.
    source: str = ""
    # The login whose short-lived token this is. OpenCode can renew it.
    renewable_login: str = ""


class _Login(BaseModel):
    key: str = ""
    access: str = ""


def from_environment(variables: Iterable[str], environment: Mapping[str, str]) -> Iterator[Key]:
    for name in variables:
        yield Key(environment.get(name, "").strip(), name)


def from_opencode(logins: Iterable[str], locations: Locations) -> Iterator[Key]:
    """What `opencode auth login` saved: in OpenCode 2's database, or else in version 1's file."""
    for name in logins:
        for (value,) in _select("value", name, locations):
            try:
                yield _key(name, _Login.model_validate_json(value), f"OpenCode's {name} login")
            except ValidationError:
                raise JevtuiError(f"OpenCode's {name} login is in an unknown form") from None
    path = locations.opencode_data / "auth.json"
    for name in logins:
        try:
            entries = TypeAdapter(dict[str, Any]).validate_json(_text(path) or "{}")
            yield _key(name, _Login.model_validate(entries.get(name, {})), str(path))
        except ValidationError:
            # Not chained: a validation error quotes its input.
            raise JevtuiError(f"{path} is not a valid store of logins") from None


def from_key_file(locations: Locations) -> Iterator[Key]:
    path = key_file(locations)
    yield Key(_text(path), locations.abbreviate(path))


def key_file(locations: Locations) -> Path:
    return locations.opencode_config / ".jev-key"


def has_login(name: str, locations: Locations) -> bool:
    """Without reading its key."""
    return bool(_select("1", name, locations))


def _key(name: str, login: _Login, source: str) -> Key:
    if login.access:
        return Key(login.access, source, renewable_login=name)
    return Key(login.key.strip(), source)


def _text(path: Path) -> str:
    return read_exactly(path).removeprefix(BYTE_ORDER_MARK).strip()


def _select(column: str, login: str, locations: Locations) -> list[Any]:
    """From the login's active account."""
    database = locations.opencode_storage
    if not database.exists():
        return []
    query = f"""
        SELECT {column} FROM credential WHERE integration_id = ?
        ORDER BY active DESC, time_created DESC LIMIT 1
    """
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1)) as store:
            return store.execute(query, [login]).fetchall()
    except sqlite3.Error as error:
        if "no such table" in str(error):
            return []
        raise JevtuiError(f"OpenCode's logins cannot be read: {error}") from error
