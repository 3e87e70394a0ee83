"""Changes the config file in place, keeping its comments. A change that breaks it is refused."""

import fcntl
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly, replace_whole
from jevtui.protocol.messages import AllowRule
from jevtui.settings.loading import load_settings, parse_settings
from jevtui.settings.models import Rule, real_folder


class Change(NamedTuple):
    before: str
    after: str


def set_value(path: Path, key: str, value: str, project: str | None = None) -> Change:
    """Set a dotted key. The value is read as TOML, or else taken as a string."""
    try:
        parsed = tomlkit.value(value)
    except TOMLKitError:
        parsed = tomlkit.string(value)
    *parents, last = _split_key(key)
    return _edit(path, project, parents, lambda table: table.update({last: parsed}))


def set_trust(path: Path, project: str, *, trusted: bool) -> Change:
    if trusted and Path.home().resolve().is_relative_to(real_folder(project)):
        raise JevtuiError(
            f"{project} holds all of your files, so it cannot be trusted. Trust a project's folder."
        )
    return _edit(path, project, [], lambda table: table.update(trusted=trusted))


def add_allow_rules(path: Path, project: str, rules: Sequence[AllowRule]) -> Change:
    def add(approvals: Any) -> None:
        if "permissions" not in approvals:
            approvals["permissions"] = tomlkit.array().multiline(True)
        permissions = approvals["permissions"]
        for rule in rules:
            entry = tomlkit.inline_table() if isinstance(permissions, Array) else tomlkit.table()
            entry.update(action=rule.action, resource=rule.resource, effect="allow")
            permissions.append(entry)

    return _edit(path, project, ["approvals"], add)


def set_bars(path: Path, project: str | None, bars: Mapping[str, float]) -> Change:
    return _edit(path, project, ["approvals", "minConfidence"], lambda table: table.update(bars))


def remove_rule(path: Path, project: str | None, rule: Rule) -> Change:
    def remove(approvals: Any) -> None:
        permissions = approvals.get("permissions", [])
        written = [Rule.model_validate(entry.unwrap()) for entry in permissions]
        if rule not in written:
            raise JevtuiError("That rule is no longer in the config.")
        del permissions[written.index(rule)]
        if not permissions:
            del approvals["permissions"]

    load_settings(path)
    return _edit(path, project, ["approvals"], remove)


def undo(path: Path, change: Change) -> None:
    with _locked(path):
        if read_exactly(path) != change.after:
            raise JevtuiError("The config has changed since, so this cannot be undone.")
        replace_whole(path, change.before)


def _edit(
    path: Path, project: str | None, keys: list[str], change: Callable[[Any], None]
) -> Change:
    """Apply `change` to the table at `keys`, in the project's table if one is named."""
    with _locked(path):
        text = read_exactly(path)
        # Under a dotted key, tomlkit writes a new table's header where it captures other keys.
        for inline in (False, True):
            try:
                document = tomlkit.parse(text.removeprefix(BYTE_ORDER_MARK))
            except TOMLKitError:
                parse_settings(text, path)
                raise
            above = _project_keys(document, project) if project else []
            change(_table_at(document, above + keys, inline=inline))
            if _means_what_it_says(document):
                break
        else:
            raise JevtuiError(
                f"{path} is laid out in a way that jevtui cannot edit. Edit it by hand."
            )
        changed = document.as_string()
        if "\r\n" in text:
            changed = changed.replace("\r\n", "\n").replace("\n", "\r\n")
        try:
            parse_settings(changed, path)
        except JevtuiError as error:
            raise JevtuiError(f"Nothing was changed. {error}") from error
        replace_whole(path, changed)
    return Change(text, changed)


def _means_what_it_says(document: tomlkit.TOMLDocument) -> bool:
    try:
        return tomllib.loads(document.as_string()) == document.unwrap()
    except tomllib.TOMLDecodeError:
        return False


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


def _table_at(document: tomlkit.TOMLDocument, keys: Sequence[str], *, inline: bool) -> Any:
    table: Any = document
    for key in keys:
        existing = table.get(key)
        if not isinstance(existing, dict):
            inline |= isinstance(table, InlineTable)
            fresh = tomlkit.inline_table() if inline else tomlkit.table()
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
