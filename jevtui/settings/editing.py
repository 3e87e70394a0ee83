"""Changes the config file in place, keeping its comments. A change that breaks it is refused."""

import fcntl
import os
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly, replace_whole
from jevtui.protocol.messages import AllowRule
from jevtui.settings.loading import parse_settings
from jevtui.settings.models import real_folder


def set_value(path: Path, key: str, value: str, project: str | None = None) -> None:
    """Set a dotted key. The value is read as TOML, or else taken as a string."""
    try:
        parsed = tomlkit.value(value)
    except TOMLKitError:
        parsed = tomlkit.string(value)
    with _editing(path) as document:
        *parents, last = _split_key(key)
        if project:
            parents = [*_project_keys(document, project), *parents]
        _table_at(document, parents)[last] = parsed


def set_trust(path: Path, project: str, *, trusted: bool) -> None:
    if trusted and Path.home().resolve().is_relative_to(real_folder(project)):
        raise JevtuiError(
            f"{project} holds all of your files, so it cannot be trusted. Trust a project's folder."
        )
    with _editing(path) as document:
        _table_at(document, _project_keys(document, project))["trusted"] = trusted


def add_allow_rules(path: Path, project: str, rules: Iterable[AllowRule]) -> None:
    with _editing(path) as document:
        approvals = _table_at(document, [*_project_keys(document, project), "approvals"])
        if "permissions" not in approvals:
            approvals["permissions"] = tomlkit.array().multiline(True)
        permissions = approvals["permissions"]
        for rule in rules:
            entry = tomlkit.inline_table() if isinstance(permissions, Array) else tomlkit.table()
            entry.update(action=rule.action, resource=rule.resource, effect="allow")
            permissions.append(entry)


@contextmanager
def _editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    with _locked(path):
        text = read_exactly(path)
        try:
            document = tomlkit.parse(text.removeprefix(BYTE_ORDER_MARK))
        except TOMLKitError:
            parse_settings(text, path)
            raise
        yield document
        changed = document.as_string()
        if "\r\n" in text:
            changed = changed.replace("\r\n", "\n").replace("\n", "\r\n")
        try:
            parse_settings(changed, path)
        except JevtuiError as error:
            raise JevtuiError(f"Nothing was changed. {error}") from error
        replace_whole(path, changed)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # The folder is locked because the file itself gets replaced.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
    except OSError as error:
        raise JevtuiError(f"{path}: cannot be written: {error.strerror}.") from error
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _split_key(key: str) -> list[str]:
    try:
        level = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError as error:
        raise JevtuiError(f"{key!r} is not a key. Write one like approvals.onGate.") from error
    keys = []
    while isinstance(level, dict):
        name, level = next(iter(level.items()))
        keys.append(name)
    return keys


def _project_keys(document: tomlkit.TOMLDocument, project: str) -> list[str]:
    real = real_folder(project)
    spellings = (name for name in document.get("projects", {}) if real_folder(name) == real)
    return ["projects", next(spellings, real)]


def _table_at(document: tomlkit.TOMLDocument, keys: Sequence[str]) -> Any:
    table: Any = document
    for key in keys:
        existing = table.get(key)
        if not isinstance(existing, dict):
            fresh = tomlkit.inline_table() if isinstance(table, InlineTable) else tomlkit.table()
            fresh.update(_spell_out(key, existing))
            table[key] = fresh
        table = table[key]
    return table


def _spell_out(key: str, shorthand: object) -> dict[str, object]:
    if shorthand is None:
        return {}
    if key == "approvals":
        return {"enabled": shorthand}
    if key == "minConfidence":
        return {"approve": shorthand, "refuse": shorthand}
    raise JevtuiError(f"{key} is a single value and has no keys of its own.")
