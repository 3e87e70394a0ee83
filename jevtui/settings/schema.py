"""Finds the declaration of a setting from the keys that lead to it in the file."""

from collections.abc import Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from jevtui.settings.models import Settings
from jevtui.settings.table import Table

Keys = tuple[str, ...]


def fields_of(table: type[Table]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in table.model_fields.items()}


def type_at(keys: Sequence[str | int]) -> Any:
    """None if there is no such setting."""
    kind: Any = Settings
    for key in keys:
        if get_origin(kind) in (list, dict):
            kind = get_args(kind)[-1]
        elif (table := _as_table(kind)) and (field := fields_of(table).get(str(key))):
            kind = field.annotation
        else:
            return None
    return kind


def table_at(keys: Sequence[str | int]) -> type[Table] | None:
    return _as_table(type_at(keys))


def takes_text(keys: Sequence[str]) -> bool:
    """If so, `1.13` from a command line or a variable is a name, and no number."""
    return type_at(keys) in (str, str | None)


def spelled_out(keys: Sequence[str], shorthand: object) -> dict[str, Any] | None:
    """What a single value means in a table's place, as in `screen = false`. None unsets a key."""
    if not (table := table_at(keys)) or isinstance(shorthand, dict):
        return None
    try:
        return table.model_validate(shorthand).model_dump(by_alias=True, exclude_unset=True)
    except ValidationError:
        return None


def _as_table(kind: Any) -> type[Table] | None:
    return kind if isinstance(kind, type) and issubclass(kind, Table) else None
