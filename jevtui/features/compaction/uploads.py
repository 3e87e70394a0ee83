"""A history that is too long for one message arrives in parts."""

from typing import NamedTuple

from cachetools import TTLCache

from jevtui.errors import JevtuiError
from jevtui.features.compaction.history import strings_in
from jevtui.protocol.compaction import History, HistoryPart, Result, Text

MAX_HISTORY_CHARACTERS = 64_000_000
_SECONDS_BETWEEN_PARTS = 60
# What a text or a result takes in memory beside its characters.
_OVERHEAD = 500


class _Upload(NamedTuple):
    messages: list[list[Text | Result]]
    size: int


class Uploads:
    def __init__(self) -> None:
        self._open: TTLCache[str, _Upload] = TTLCache(
            MAX_HISTORY_CHARACTERS, _SECONDS_BETWEEN_PARTS, getsizeof=lambda each: each.size
        )

    def add(self, part: HistoryPart) -> None:
        messages, size = self._take(part)
        size += _OVERHEAD + sum(_size(each) for message in part.messages for each in message)
        if size > MAX_HISTORY_CHARACTERS:
            raise JevtuiError(f"The history is over {MAX_HISTORY_CHARACTERS:,} characters.")
        self._open[part.upload] = _Upload(messages + part.messages, size)

    def complete(self, last: History) -> None:
        """Puts the parts that came earlier before its own messages."""
        last.messages = self._take(last).messages + last.messages

    def _take(self, part: HistoryPart | History) -> _Upload:
        upload = self._open.pop(part.upload, _Upload([], 0))
        if len(upload.messages) != part.start:
            raise JevtuiError("An earlier part of the history is missing.")
        return upload


def _size(entry: Text | Result) -> int:
    texts = [entry.text] if isinstance(entry, Text) else [entry.output, *strings_in(entry.input)]
    return _OVERHEAD + sum(map(len, texts))
