"""Loads `programs/*.toml`: what each program does with its options and operands.

`docs/development/programs.md` describes the format.
"""

import fnmatch
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

from jevtui.shell.operations import Kind

_BEHAVIOUR_KEYS = frozenset({"operands", "default", "does", "prints", "input"})
_PROGRAM_KEYS = _BEHAVIOUR_KEYS | {"also", "like", "flags", "options", "when", "style", "tasks"}
_PROGRAM_KEYS |= {"version", "diverted_by", "dry_run"}


@dataclass(frozen=True)
class Behaviour:
    # The operands' roles. One that ends in `...` takes any number.
    operands: tuple[str, ...] = ()
    default: str = ""
    does: tuple[Kind, str] | None = None
    prints: str = ""
    input: str = ""

    def changed_by(self, table: Mapping[str, Any]) -> "Behaviour":
        changes = {key: table[key] for key in _BEHAVIOUR_KEYS & table.keys()}
        if "operands" in changes:
            changes["operands"] = tuple(changes["operands"].split())
        if "does" in changes:
            kind, _, why = changes["does"].partition(": ")
            changes["does"] = (Kind(kind), why) if kind else None
        return replace(self, **changes)


@dataclass(frozen=True)
class Condition:
    # Each pattern of `has` must match a word, and `lacks` none.
    has: tuple[re.Pattern[str], ...]
    lacks: re.Pattern[str] | None
    changes: Mapping[str, Any]


@dataclass
class Program:
    # Each option's role; "flag" takes no value, and "flag=" only one that is attached.
    options: dict[str, str]
    takes_any_flag: bool
    # "long": options have one dash and are never bundled. "numeric": `-5` is an option.
    # "ordered": options come before operands. "plain": nothing is an option.
    # "traditional": the first word is options, dash or not. "toolchain": it may be `+nightly`.
    # "bsd": ordered on a Mac alone. "globs": the program expands patterns in its operands.
    # "verbs", "local" and "service" say how it is gated by its verbs.
    styles: frozenset[str]
    behaviour: Behaviour
    conditions: tuple[Condition, ...]
    tasks: str
    # Its other spelling of `--version`; empty if even that runs the project's code.
    version: str
    # A project's files that make even `--version` run its code. `file#text` must hold that text.
    diverted_by: tuple[str, ...]
    # The options with which it only says what it would do.
    dry_run: tuple[str, ...]
    subcommands: frozenset[str] = field(default_factory=frozenset)


@cache
def program_names() -> Mapping[tuple[str, ...], str]:
    """Every spelling of a program or subcommand, and the name of its entry."""
    names: dict[tuple[str, ...], str] = {}
    for name, entry in _entries().items():
        *parents, _ = words = name.split()
        for last in (words[-1], *entry.get("also", "").split()):
            if names.setdefault((*parents, last), name) != name:
                raise ValueError(f"{name}: {last} is listed twice")
    return names


def find_program(words: tuple[str, ...]) -> tuple[tuple[str, ...], Program] | None:
    """The entry for a program or subcommand, and the words of its main spelling."""
    name = program_names().get(words)
    return (tuple(name.split()), _compile(name)) if name and not name.startswith("_") else None


def is_routine(words: tuple[str, ...]) -> bool:
    """Whether a command does project work of one kind, whatever its arguments."""
    if not (found := find_program(words)):
        return False
    _, program = found
    does, roles = program.behaviour.does, program.behaviour.operands
    varies = any(c.changes.get("does", "").startswith("network") for c in program.conditions)
    runs_others = program.tasks or "command..." in roles
    return bool(does and does[0] in (Kind.TASK, Kind.GIT, Kind.FORGE)) and not (
        varies or runs_others
    )


@cache
def _entries() -> Mapping[str, Mapping[str, Any]]:
    entries: dict[str, Mapping[str, Any]] = {}
    for file in (files("jevtui.shell") / "programs").iterdir():
        entries |= tomllib.loads(file.read_text(encoding="utf-8"))
    return entries


def _merged(name: str) -> dict[str, Any]:
    """An entry on top of those that it is `like`. Their flags, options and conditions add up."""
    entry = _entries()[name]
    if unknown := entry.keys() - _PROGRAM_KEYS:
        raise ValueError(f"{name}: unknown keys {sorted(unknown)}")
    merged: dict[str, Any] = {"options": {}, "when": []}
    for like in entry.get("like", []):
        base = _merged(like)
        merged |= base | {
            "options": merged["options"] | base["options"],
            "when": merged["when"] + base["when"],
        }
    own = dict(_flags(entry.get("flags", ""), entry.get("style", merged.get("style", ""))))
    for role, spellings in entry.get("options", {}).items():
        own |= dict.fromkeys(spellings.split(), role)
    when = merged["when"] + entry.get("when", [])
    return merged | dict(entry) | {"options": merged["options"] | own, "when": when}


def _flags(listed: str, style: str) -> list[tuple[str, str]]:
    flags: list[tuple[str, str]] = []
    for flag in listed.split():
        if flag.endswith("="):
            flags.append((flag[:-1], "flag="))
        elif flag.startswith("--") or flag == "*" or "long" in style.split():
            flags.append((flag, "flag"))
        else:
            flags += [(f"-{letter}", "flag") for letter in flag[1:]]
    return flags


@cache
def _compile(name: str) -> Program:
    entry, words = _merged(name), tuple(name.split())
    return Program(
        options=entry["options"],
        takes_any_flag="*" in entry["options"],
        styles=frozenset(entry.get("style", "").split()),
        behaviour=Behaviour().changed_by(entry),
        conditions=tuple(_condition(name, table) for table in entry["when"]),
        tasks=entry.get("tasks", ""),
        version=entry.get("version", "--version"),
        diverted_by=tuple(entry.get("diverted_by", "").split()),
        dry_run=tuple(entry.get("dry_run", "").split()),
        subcommands=frozenset(other[-1] for other in program_names() if other[:-1] == words),
    )


def _condition(name: str, table: Mapping[str, Any]) -> Condition:
    if unknown := table.keys() - _BEHAVIOUR_KEYS - {"has", "lacks"}:
        raise ValueError(f"{name}: unknown keys {sorted(unknown)} in a condition")
    has = table.get("has", [])
    return Condition(
        has=tuple(map(_any_of, [has] if isinstance(has, str) else has)),
        lacks=_any_of(table["lacks"]) if "lacks" in table else None,
        changes=table,
    )


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))
