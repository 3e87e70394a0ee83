"""A stretch of one session's messages, as entries to show."""

from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

from jevtui.opencode.layouts import layout_of, layouts_in
from jevtui.opencode.layouts.messages import Kind, Message, Part, well_formed
from jevtui.secrets.values import scrub_data

MAX_CHARACTERS = 6000
# Scrubbing looks this far past the cut, so that it sees the whole of a secret that lies across it.
_OVERLAP = 600
_SUBJECT_KEYS = (
    "command",
    "pattern",
    "path",
    "filePath",
    "url",
    "query",
    "description",
    "code",
    "tool",
)


class Entry(NamedTuple):
    # The message's number in its session, and the entry's in its message.
    place: tuple[int, int]
    kind: Kind
    text: str
    tool: str = ""
    call: str = ""
    # A tool call is streaming, running, completed, or ended in an error.
    status: str = ""
    raw_output: str = ""
    # When its message was created.
    time: int = 0
    failure: str = ""

    @property
    def output(self) -> str:
        return _shown(self.raw_output)


class Page(NamedTuple):
    entries: list[Entry]
    # Whether there were as many messages as were asked for, so that there may be more.
    is_full: bool


async def read_entries(
    database: Path,
    session: str,
    messages: int,
    *,
    before: int | None = None,
    after: int | None = None,
    search: str = "",
) -> Page:
    """The last messages before a number, or the first after one. Oldest first."""
    found: list[Message] = []
    async with layouts_in(database) as layouts:
        layout = await layout_of(session, layouts)
        stored = layout.messages(
            session,
            after=after,
            before=before,
            newest_first=after is None,
            search=search,
            batch=messages,
        )
        async with aclosing(stored):
            async for message in stored:
                if _mentions(message, search.lower()):
                    found.append(message)
                if len(found) == messages:
                    break
    entries = [
        _entry((message.number, index), message.time, part)
        for message in sorted(found, key=lambda message: message.number)
        for index, part in enumerate(message.parts)
        if part.call or part.text.strip()
    ]
    return Page(entries, len(found) == messages)


def _mentions(message: Message, search: str) -> bool:
    """A row also holds OpenCode's own words, such as `tokens`, which are no match."""
    return not search or any(
        search in text.lower()
        for _, said, call in message.parts
        for text in (said, *((call.tool, *map(str, call.input.values())) if call else ()))
    )


def _entry(place: tuple[int, int], time: int, part: Part) -> Entry:
    if not (call := part.call):
        return Entry(place, part.kind, _shown(part.text), time=time)
    subject = next((call.input[key] for key in _SUBJECT_KEYS if key in call.input), "")
    kept = part.text[: MAX_CHARACTERS + _OVERLAP]
    name, call_id = _shown(call.tool), well_formed(call.id)
    return Entry(
        place, "tool", _shown(subject), name, call_id, call.status, kept, time, call.failure
    )


def _shown(value: object) -> str:
    text = str(value)
    shown = scrub_data(well_formed(text[: MAX_CHARACTERS + _OVERLAP]))
    if len(text) <= MAX_CHARACTERS:
        return shown.strip()
    return f"{shown[: min(MAX_CHARACTERS, len(shown) - _OVERLAP // 2)]}… (the rest is in OpenCode)"
