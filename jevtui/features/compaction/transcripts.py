"""The transcript files of `jevtui compact`: one JSON object a line."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from jevtui.errors import JevtuiError
from jevtui.features.compaction.history import Call, Entry, Said

MAX_BYTES = 256 * 1024 * 1024
_FORM = '{"role": "user" or "assistant", "text"} or {"role": "tool", "tool", "input", "output"}'


def parse(content: bytes, name: str) -> Iterator[tuple[dict[str, Any], Entry]]:
    """Each line's object, and what it means."""
    if len(content) > MAX_BYTES:
        raise JevtuiError(f"{name} is over the limit of {MAX_BYTES // 2**20} MiB.")
    ids = count()
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                row = json.loads(text)
                yield row, _entry(row, str(next(ids)))
        except UnicodeDecodeError as error:
            raise JevtuiError(f"{name}:{number}: this is not UTF-8. Save it as UTF-8.") from error
        except json.JSONDecodeError as error:
            raise JevtuiError(f"{name}:{number}: this is not JSON: {error.msg}.") from error
        except RecursionError as error:
            raise JevtuiError(f"{name}:{number}: this is nested too deeply.") from error
        except ValueError as error:
            raise JevtuiError(f"{name}:{number}: {error}.") from error


def _entry(row: object, call_id: str) -> Entry:
    match row:
        case {"role": "user" | "assistant" as role, "text": str(text)}:
            return Said(role, text)
        case {"role": "tool", "tool": str(tool), "input": given, "output": str(output), **rest}:
            arguments = given if isinstance(given, dict) else {"command": given}
            return Call(tool, arguments, output, bool(rest.get("error")), call_id)
    raise ValueError(f"a line is {_FORM}")
