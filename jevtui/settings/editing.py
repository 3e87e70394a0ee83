"""Changes the config file in place, keeping its comments. A change that breaks it is refused."""

import fcntl
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly, replace_whole
from jevtui.projects import project_of, real_path
from jevtui.protocol.config import AddRules, Change, Edit, RemoveRule, SetTrust, SetValues
from jevtui.protocol.messages import AllowRule
from jevtui.protocol.methods import mistakes_in
from jevtui.settings.comments import with_comments_kept
from jevtui.settings.loading import parse_settings, read_config
from jevtui.settings.models import Rule
from jevtui.settings.schema import Keys, spelled_out, takes_text

RULES = ("approvals", "permissions")


class _Draft:
    """The file's tables, as seen from its top or from a project's table."""

    def __init__(self, text: str, project: str | None, *, inline: bool) -> None:
        self.document = tomlkit.parse(text)
        self._inline = inline
        self._above: Keys = ()
        if project:
            real = real_path(project)
            names = (n for n in self.document.get("projects", {}) if real_path(n) == real)
            self._above = ("projects", next(names, real))

    def table(self, keys: Keys) -> Any:
        """Makes it if need be, and keeps what a shorthand in its place said."""
        table: Any = self.document
        inline, keys = self._inline, self._above + keys
        for depth, key in enumerate(keys, start=1):
            if not isinstance(existing := table.get(key), dict):
                said = {} if existing is None else spelled_out(keys[:depth], table.unwrap()[key])
                if said is None:
                    raise JevtuiError(f"{'.'.join(keys[:depth])} is not a table.")
                # In a shorthand's place, it stays on its line and beside its comment.
                inline |= existing is not None or isinstance(table, InlineTable)
                fresh = tomlkit.inline_table() if inline else tomlkit.table()
                fresh.update({name: value for name, value in said.items() if value is not None})
                table[key] = fresh
            table = table[key]
        return table

    def set(self, keys: Keys, value: Any) -> None:
        """A table, or a shorthand for one, is merged into the table that is there."""
        parent = self.table(keys[:-1])
        members = value if isinstance(value, dict) else spelled_out(self._above + keys, value)
        is_table = isinstance(value, dict) or isinstance(parent.get(keys[-1]), dict)
        if is_table and members and None not in members.values():
            for key, member in members.items():
                self.set((*keys, key), member)
        else:
            parent[keys[-1]] = value

    def add_rules(self, rules: Sequence[Mapping[str, object]], *, first: bool) -> None:
        permissions = self._rules()
        for position, rule in enumerate(rules, start=0 if first else len(permissions)):
            entry = tomlkit.inline_table() if isinstance(permissions, Array) else tomlkit.table()
            entry.update(rule)
            permissions.insert(position, entry)

    def remove_rule(self, rule: Rule) -> None:
        permissions = self._rules()
        written = [Rule.model_validate(entry.unwrap()) for entry in permissions]
        if rule not in written:
            raise JevtuiError("That rule is no longer in the config.")
        del permissions[written.index(rule)]
        if not permissions:
            del self.table(RULES[:-1])["permissions"]

    def _rules(self) -> Any:
        approvals = self.table(RULES[:-1])
        if "permissions" not in approvals:
            approvals["permissions"] = tomlkit.array().multiline(True)
        # Of rules that other tables stand between, tomlkit gives a copy, whose changes are lost.
        elif (gathered := approvals["permissions"]) is not self.table(RULES[:-1])["permissions"]:
            del approvals["permissions"]
            self.table(RULES[:-1])["permissions"] = gathered
        return self.table(RULES[:-1])["permissions"]

    def is_said_by(self, text: str) -> bool:
        try:
            return _values_in(tomllib.loads(text)) == _values_in(self.document.unwrap())
        except tomllib.TOMLDecodeError:
            return False


def _values_in(table: dict[str, Any], above: Keys = ()) -> dict[Keys, Any]:
    """By their keys. An emptied table with no header of its own is not written, and need not be."""
    values: dict[Keys, Any] = {}
    for key, value in table.items():
        keys = (*above, key)
        values |= _values_in(value, keys) if isinstance(value, dict) else {keys: value}
    return values


def carry_out(path: Path, edit: Edit) -> Change:
    match edit:
        case SetValues():
            return _set_values(path, edit.values, edit.project, edit.unset)
        case SetTrust():
            return set_trust(path, edit.project, trusted=edit.trusted)
        case AddRules():
            return add_allow_rules(path, edit.project, edit.rules)
        case RemoveRule():
            try:
                return remove_rule(path, edit.project, Rule.model_validate(edit.rule))
            except ValidationError as error:
                raise JevtuiError(mistakes_in(error, "rule")) from error
        case Change():
            apply(path, edit)
            return edit


def set_value(path: Path, key: str, value: str, project: str | None = None) -> Change:
    """Set a dotted key. The value is read as TOML, or else taken as a string."""
    return _set_values(path, {key: value}, project)


def _set_values(
    path: Path, values: Mapping[str, str], project: str | None, unset: Sequence[str] = ()
) -> Change:
    def set_all(draft: _Draft) -> None:
        for key, text in values.items():
            keys = _split_key(key)
            draft.set(keys, _value_of(keys, text))
        for keys in map(_split_key, unset):
            draft.table(keys[:-1]).pop(keys[-1], None)

    return _edit(path, project, set_all, may_mend=True)


def _value_of(keys: Keys, text: str) -> Any:
    try:
        parsed = tomlkit.value(text).unwrap()
    except TOMLKitError:
        return text
    return text if takes_text(keys) and not isinstance(parsed, str) else parsed


def set_trust(path: Path, project: str, *, trusted: bool) -> Change:
    """For the whole repository that the folder is in."""
    project = project_of(project)
    if trusted and Path.home().resolve().is_relative_to(project):
        raise JevtuiError(
            f"{project} holds all of your files, so it cannot be trusted. Trust a project's folder."
        )

    def set_everywhere(draft: _Draft) -> None:
        draft.set(("trusted",), trusted)
        # The table of a folder or worktree in the project would override the project's.
        for folder, table in draft.document.get("projects", {}).items():
            if "trusted" in table and project_of(folder) == project:
                table["trusted"] = trusted

    return _edit(path, project, set_everywhere)


def add_allow_rules(path: Path, project: str, rules: Sequence[AllowRule]) -> Change:
    written = [{"action": r.action, "resource": r.resource, "effect": "allow"} for r in rules]
    return _edit(path, project_of(project), lambda draft: draft.add_rules(written, first=False))


def remove_rule(path: Path, project: str | None, rule: Rule) -> Change:
    return _edit(path, project, lambda draft: draft.remove_rule(rule))


def with_values(text: str, path: Path, project: str | None, values: Mapping[Keys, Any]) -> str:
    """The text with these settings. Rules go before those that are there, which so still win."""

    def add(draft: _Draft) -> None:
        for keys, value in values.items():
            if keys == RULES:
                draft.add_rules(value, first=True)
            else:
                draft.set(keys, value)

    return _edited(text, path, project, add, may_mend=False)


def apply(path: Path, change: Change) -> None:
    _require_valid(change.after)
    with _locked(path):
        if read_exactly(path) != change.before:
            raise JevtuiError("The config has changed since, so nothing was written.")
        replace_whole(path, change.after)


def _edit(
    path: Path, project: str | None, change: Callable[[_Draft], None], *, may_mend: bool = False
) -> Change:
    with _locked(path):
        text = read_config(path)
        changed = _edited(text, path, project, change, may_mend=may_mend)
        replace_whole(path, changed)
    return Change(before=text, after=changed)


def _edited(
    text: str, path: Path, project: str | None, change: Callable[[_Draft], None], *, may_mend: bool
) -> str:
    try:
        parse_settings(text, path)
    except JevtuiError as error:
        # Only a value that is named in full can be put right in a config of unknown shape.
        if project or not may_mend or not isinstance(error.__cause__, ValidationError):
            raise
    plain = text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n")
    # tomlkit would add a header to the end of an unfinished line.
    if plain and not plain.endswith("\n"):
        plain += "\n"
    # Under a dotted key, tomlkit writes a new table's header where it captures other keys.
    for inline in (False, True):
        draft = _Draft(plain, project, inline=inline)
        change(draft)
        changed = with_comments_kept(plain, draft.document.as_string())
        if draft.is_said_by(changed):
            break
    else:
        raise JevtuiError(f"{path} is laid out in a way that jevtui cannot edit. Edit it by hand.")
    if "\r\n" in text:
        changed = changed.replace("\n", "\r\n")
    _require_valid(changed)
    return changed


def _require_valid(draft: str) -> None:
    try:
        parse_settings(draft, None)
    except JevtuiError as error:
        raise JevtuiError(f"Nothing was changed. {error}") from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # The folder is locked because the file itself gets replaced.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(Path(os.path.realpath(path)).parent, os.O_RDONLY)
    except OSError as error:
        raise JevtuiError(f"{path}: cannot be written: {error.strerror}.") from error
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _split_key(key: str) -> Keys:
    try:
        level: object = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        level = {}
    keys = []
    while isinstance(level, dict) and len(level) == 1:
        [(name, level)] = level.items()
        keys.append(name)
    if level != 0:
        raise JevtuiError(f"{key!r} is not a key. Write one like approvals.onGate.")
    return tuple(keys)
