"""A folder's `AGENTS.md`, which OpenCode loads when a file there is read. It is never pruned."""

import re
from collections.abc import Iterator, Sequence

from jevtui.features.compaction.history import Call, Entry, Said

_HEADING = "Instructions from: "
# OpenCode 1 appends them to the read's result. A file cannot forge this: its lines are numbered.
_OPENING, _CLOSING = "\n\n<system-reminder>\n", "\n</system-reminder>"
# OpenCode 2 posts them as a message of the person's, with nothing else to tell them by.
_POSTED = re.compile(rf"{_HEADING}/.*\.md\n")
_NEXT_FILE = re.compile(rf"\n\n(?={_HEADING})")


def split_result(call: Call) -> tuple[str, str]:
    """The result itself, and the instructions after it with their tags."""
    start = call.text.find(_OPENING + _HEADING) if call.tool == "read" else -1
    return (call.text, "") if start < 0 else (call.text[:start], call.text[start:])


def once_each(history: Sequence[Entry]) -> list[Entry]:
    """The history with one entry for each file of instructions: its newest copy.

    After a compaction OpenCode forgets what it has loaded, so the next read brings another copy.
    """
    entries = list(_separated(history))
    newest = {_file(each): n for n, each in enumerate(entries) if _is_instructions(each)}
    summaries = [e.text for e in entries if isinstance(e, Said) and e.role == "summary"]
    return [
        each
        for n, each in enumerate(entries)
        if not _is_instructions(each)
        or (newest[_file(each)] == n and not any(each.text in text for text in summaries))
    ]


def _separated(history: Sequence[Entry]) -> Iterator[Entry]:
    for entry in history:
        if isinstance(entry, Call):
            result, appended = split_result(entry)
            yield entry._replace(text=result)
            text = appended.removeprefix(_OPENING).removesuffix(_CLOSING)
        elif _is_instructions(entry) or (entry.role == "user" and _POSTED.match(entry.text)):
            text = entry.text
        else:
            yield entry
            continue
        yield from (Said("instructions", each) for each in _NEXT_FILE.split(text) if each)


def _is_instructions(entry: Entry) -> bool:
    return isinstance(entry, Said) and entry.role == "instructions"


def _file(entry: Entry) -> str:
    return entry.text.partition("\n")[0]
