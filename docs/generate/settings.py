"""Every setting, from the descriptions in its model."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from jevtui.settings.models import Features, Project, Settings
from jevtui.settings.schema import Keys, fields_of, spelled_out, table_at, type_at

_HEADING = "| Key | Default | Values | Meaning |\n|---|---|---|---|"
_TYPES = {"boolean": "`true`, `false`", "integer": "whole number", "string": "text"}
_RULES = ("approvals", "permissions")


def sections() -> Iterator[str]:
    top = fields_of(Settings)
    plain = [name for name in top if not table_at([name]) and name != "projects"]
    yield _section("Top level", "", [_row(name, top[name]) for name in plain])
    for name, field in top.items():
        if table_at([name]):
            scope = "" if name in fields_of(Features) else "For all projects only."
            yield _section(f"`[{name}]`", f"{field.description or ''} {scope}", _rows((name,)))
        if name == _RULES[0]:
            yield _section(f"`[[{'.'.join(_RULES)}]]`", "One rule.", _rows((*_RULES, "0")))
    own = [_row(n, f) for n, f in fields_of(Project).items() if n not in fields_of(Features)]
    yield _section('`[projects."PATH"]`', "Also takes the tables above.", own)


def _section(title: str, about: str, rows: list[str]) -> str:
    parts = [f"### {title}", about.strip(), "\n".join([_HEADING, *rows])]
    return "".join(f"\n{part}\n" for part in parts if part)


def _rows(keys: Keys, prefix: str = "") -> list[str]:
    rows = []
    for name, field in fields_of(type_at(keys)).items():
        inner = (*keys, name)
        if not table_at(inner):
            rows.append(_row(prefix + name, field))
            continue
        if field.description:
            values = "table" + ", `true`, `false`" * bool(spelled_out(inner, True))
            rows.append(f"| `{prefix}{name}` | | {values} | {field.description} |")
        rows += _rows(inner, f"{prefix}{name}.")
    return rows


def _row(name: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"{name} needs a description")
    default = "unset" if field.default is None else "required"
    if field.default is not None and not field.is_required():
        default = f"`{json.dumps(field.default)}`"
    values = _values(TypeAdapter(field.rebuild_annotation()).json_schema())
    meaning = field.description.replace("|", "\\|")
    return f"| `{name}` | {default} | {values} | {meaning} |"


def _values(schema: dict[str, Any]) -> str:
    match schema:
        case {"anyOf": choices}:
            return ", ".join(_values(each) for each in choices if each.get("type") != "null")
        case {"enum": choices}:
            return ", ".join(f"`{choice}`" for choice in choices)
        case {"maxLength": most}:
            return f"text of up to {most} characters"
        case {"type": "array"}:
            return "list"
        case {"minimum": least, "maximum": most}:
            return f"{least:g} to {most:g}"
        case {"exclusiveMinimum": least, "maximum": most}:
            return f"above {least:g}, to {most:g}"
        case {"minimum": least}:
            return f"{least:g} or more"
    return _TYPES.get(schema["type"], schema["type"])
