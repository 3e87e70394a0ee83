"""What the task files have in common."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# Stands in a recipe for a value that only the task runner can work out.
UNRESOLVED = "_unresolved_"
DEFAULT_TASK = "(default)"
# Variables that repeat each other can double a value at each step.
MAX_VALUE_LENGTH = 20_000


class Task(NamedTuple):
    name: str
    arguments: list[str]
    # Where its file is.
    folder: str
    home: str


class Body(NamedTuple):
    scripts: list[str]
    # False if the runner may do more than these scripts show.
    is_whole: bool = True


class Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]


def with_needs(name: str, recipes: Mapping[str, Recipe]) -> list[str]:
    """The task and all that it needs, itself last."""
    names, seen = [name], {name}
    for task in names:
        new = [need for need in dict.fromkeys(recipes[task].needs) if need not in seen]
        seen.update(new)
        names += [need for need in new if need in recipes]
    return names[::-1]


def table_in(document: object, key: str) -> dict[str, Any]:
    table = document.get(key) if isinstance(document, dict) else None
    return table if isinstance(table, dict) else {}


def listed(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
