"""The secret values of whole files, found again in any view of them.

A slice, a search or a diff leaves out the name or the first line that shows a value to be secret.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice

from jevtui.secrets.contents import redact_contents
from jevtui.secrets.markers import Found, merged
from jevtui.secrets.private_keys import ARMOUR
from jevtui.secrets.randomness import is_random
from jevtui.secrets.values import find_values, is_dummy

# A shorter value, such as `true` or a port, is all over ordinary text.
SHORTEST_VALUE = 6
SHORTEST_PIECE = 8
MAX_PIECES = 100_000
_MANY = 300
_CONTEXT = 12
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_ARMOUR_LINE = re.compile(f"-?{ARMOUR}")


@dataclass(frozen=True)
class FileValues:
    # The label of each value. A value of several lines counts as one for each line.
    labels: dict[str, str]
    # A value that is also an ordinary word is known only with the text before and after it.
    in_context: frozenset[tuple[str, str, str]]
    # Every run of SHORTEST_PIECE characters in a value, as `cut` and `grep -o` print parts.
    pieces: frozenset[str]
    # The file without its values.
    rest: str
    # What has the form of a secret, but is none in this file.
    dummies: frozenset[str]


NO_VALUES = FileValues({}, frozenset(), frozenset(), "", frozenset())


def values_of(
    text: str, *, is_example: bool, earlier: FileValues = NO_VALUES, every_value: bool = False
) -> FileValues:
    """`earlier` values stay secret while the text holds them. `every_value` is for secret files."""
    candidates = find_values(text)
    dummies = {each for each in candidates if is_dummy(text, each, is_example)}
    found = list(by_line(text, (each for each in candidates if each not in dummies)))
    no_longer_evident = earlier.labels.keys() - {text[start:stop] for start, stop, _ in found}
    found = prefer(found, merged(_occurrences(text, earlier, no_longer_evident)), text)
    if not (found or dummies or every_value):
        return NO_VALUES
    labels = {text[start:stop]: label for start, stop, label in found}
    pieces = frozenset(islice(chain.from_iterable(map(_pieces, labels)), MAX_PIECES))
    if every_value:
        found = prefer(found, _every_value(text), text)
        labels = {text[start:stop]: label for start, stop, label in found}
    edges = [0, *(edge for each in found for edge in each[:2]), len(text)]
    rest = "\0".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    ordinary = {value for value in labels if _is_ordinary(value, rest)}
    in_context = (_in_context(text, each) for each in found if text[each[0] : each[1]] in ordinary)
    dummy_values = frozenset(text[start:stop] for start, stop, _ in dummies)
    return FileValues(labels, frozenset(in_context), pieces, rest if found else "", dummy_values)


def known_in(view: str, files: Sequence[FileValues]) -> list[Found]:
    """The places in a view of the files' values, and of parts of them."""
    files = [each for each in files if each.labels]
    # Longest first, as one value can be the start of another.
    whole = (found for each in files for found in _occurrences(view, each, each.labels))
    found = merged(sorted(whole, key=lambda each: -each.stop))
    return prefer(found, merged(_parts(view, found, files)), view)


def hidden_in(view: str, files: Sequence[FileValues]) -> list[Found]:
    """All that is to be hidden in a text that may show these files, and anything else."""
    dummies = frozenset[str]().union(*(each.dummies for each in files))
    evident = [
        each
        for each in find_values(view)
        if view[each.start : each.stop] not in dummies and not is_dummy(view, each, None)
    ]
    return prefer(known_in(view, files), by_line(view, evident), view)


def by_line(text: str, found: Iterable[Found]) -> Iterator[Found]:
    """Gives each line of a private key a marker, so that all views of it have the same ones."""
    for each in found:
        if text.find("\n", each.start, each.stop) < 0:
            yield each
            continue
        for line in _LINE.finditer(text, each.start, each.stop):
            if not _ARMOUR_LINE.fullmatch(line[0]):
                yield Found(*line.span(), each.label)


def prefer(first: list[Found], second: Iterable[Found], text: str) -> list[Found]:
    """All of `first`, and what it leaves of `second`. Both are in order."""
    result, index = list(first), 0
    for start, stop, label in second:
        while index < len(first) and first[index].stop <= start:
            index += 1
        edges, ahead = [start], index
        while ahead < len(first) and first[ahead].start < stop:
            edges += first[ahead][:2]
            ahead += 1
        edges.append(stop)
        for a, b in zip(edges[::2], edges[1::2], strict=True):
            # A diff's sign or a quote may be all that is left.
            if len(edges) == 2 or any(map(str.isalnum, text[a:b])):
                result.append(Found(a, b, label))
    return sorted(result)


def _is_ordinary(value: str, rest: str) -> bool:
    return len(value) < SHORTEST_VALUE or (len(value) < 40 and value.isalpha() and value in rest)


def _in_context(text: str, found: Found) -> tuple[str, str, str]:
    before = text[max(0, found.start - _CONTEXT) : found.start].rpartition("\n")[2].lstrip()
    after = text[found.stop : found.stop + 1].strip()
    return before, text[found.start : found.stop], after


def _occurrences(view: str, file: FileValues, values: Collection[str]) -> Iterator[Found]:
    ordinary = {value for _, value, _ in file.in_context}
    # A log can hold too many values to search the view for each.
    if len(values) > _MANY:
        ends = {value[-SHORTEST_PIECE:] for value in values}.intersection(_pieces(view))
        values = {v for v in values if len(v) < SHORTEST_PIECE or v[-SHORTEST_PIECE:] in ends}
    anywhere = (("", value, "") for value in values if value not in ordinary)
    in_context = (each for each in file.in_context if each[1] in values)
    for before, value, after in (*anywhere, *in_context):
        wanted, stop = before + value + after, 0
        while (at := view.find(wanted, stop)) >= 0:
            start = at + len(before)
            stop = start + len(value)
            is_in_word = (not before and view[start - 1 : start].isalnum()) or (
                not after and view[stop : stop + 1].isalnum()
            )
            if not (value in ordinary and is_in_word):
                yield Found(start, stop, file.labels[value])


def _pieces(text: str) -> Iterator[str]:
    return (text[at : at + SHORTEST_PIECE] for at in range(len(text) - SHORTEST_PIECE + 1))


def _parts(view: str, whole: list[Found], files: Sequence[FileValues]) -> Iterator[Found]:
    if not (pieces := frozenset[str]().union(*(each.pieces for each in files))):
        return
    edges = [0, *(edge for each in whole for edge in each[:2]), len(view)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        start = first
        for is_known, run in groupby(map(pieces.__contains__, _pieces(view[first:last]))):
            count = sum(1 for _ in run)
            stop = start + count + SHORTEST_PIECE - 1
            if is_known and _is_cut_out(view, start, stop, files):
                yield Found(start, stop, "secret")
            start += count


def _is_cut_out(view: str, start: int, stop: int, files: Sequence[FileValues]) -> bool:
    """Whether it is a part of a value, and not what a key shares with its certificate, say."""
    part = view[start:stop]
    is_inside_word = view[start - 1 : start].isalnum() and view[stop : stop + 1].isalnum()
    if len(part) < 12 and not is_random(part) and part.replace(" ", "").isalpha():
        return False
    return not (is_inside_word or any(part in each.rest for each in files))


def _every_value(text: str) -> list[Found]:
    """The places of all the values in a secret file."""
    values: list[tuple[str, str]] = []

    def mark(label: str, value: str) -> str:
        values.append((label, value))
        return "\0"

    kept = redact_contents(text.replace("\0", "?"), mark).split("\0")
    found, stop = [], 0
    for before, (label, value) in zip(kept, values, strict=False):
        start = stop + len(before)
        stop = start + len(value)
        found.append(Found(start, stop, label))
    return [each for each in found if each.stop > each.start]
