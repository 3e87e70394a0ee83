"""The text in a call that wrote a file. It is pruned like a read of that file.

A pruned call loses the parameters that held the text, and gains one named `pruned`. So no mark
ever stands where content belongs, and a call that imitates it fails the tool's own validation.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from jevtui.features.compaction.history import BODY, PRUNED, Call, Entry
from jevtui.features.compaction.planner import Planned

_PARAMETERS = {
    "write": ("content",),
    "edit": ("oldString", "newString"),
    "patch": ("patchText",),
    "apply_patch": ("patchText",),
}
_SHORTEST = 400


def body_of(tool: str, given: dict[str, Any]) -> str:
    """Empty unless the call wrote enough for pruning to pay."""
    if tool in _PARAMETERS and isinstance(given.get(PRUNED), str):
        return str(given[PRUNED])
    parts = {name: given[name] for name in _PARAMETERS.get(tool, ()) if name in given}
    if not all(isinstance(each, str) for each in parts.values()):
        return ""
    labelled = (f"{name}:\n{text}" for name, text in parts.items())
    body = "\n".join(labelled if len(parts) > 1 else parts.values())
    return body if len(body) >= _SHORTEST else ""


def split(history: Sequence[Entry]) -> Iterator[Entry]:
    """Each body follows its call, as if it were one more result."""
    for entry in history:
        if isinstance(entry, Call) and (body := body_of(entry.tool, entry.input)):
            handle, rest = entry.handle, _without_body(entry)
            # The handle tells two edits of one file apart.
            yield entry._replace(input=rest | {PRUNED: handle}, known_handle=handle)
            yield Call(BODY, rest, body, pinned=entry.pinned, known_handle=handle)
        else:
            yield entry


def join(calls: Sequence[Call], planned: Sequence[Planned]) -> Iterator[Planned]:
    """The plan for a history that was split, with one item for each of its own calls."""
    outcomes = iter(planned)
    for call in calls:
        outcome = next(outcomes)._replace(call=call)
        if body_of(call.tool, call.input) and (body := next(outcomes)).is_cut:
            why = f"what it wrote: {body.why}"
            outcome = outcome._replace(why=why, new_input=body.call.input | {PRUNED: body.text})
        yield outcome


def _without_body(call: Call) -> dict[str, Any]:
    gone = (*_PARAMETERS[call.tool], PRUNED)
    rest = {name: value for name, value in call.input.items() if name not in gone}
    return rest | {"files": files} if (files := call.patched_files) else rest
