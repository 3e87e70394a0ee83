"""Finds the body of a private key, whatever stands before and after each of its lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from jevtui.secrets.commands import Span
from jevtui.secrets.randomness import is_random

ARMOUR = r"---- ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-----?"
_ARMOUR = re.compile(ARMOUR)
# Escapes are matched so as to be passed over: the `n` of `\n` is no part of the next line.
_RUN = re.compile(r"\\++[nrt]?|\x1b\[[\d;]*+[mK]|((?:[A-Za-z0-9+/=]|\\/)++)(?![._:]|-(?!---))|\w+")
_BREAK = re.compile(r"(?:\s|\\++[nr])*+")
_COMMAND = re.compile(r"[a-z/]*\d{0,3}|[A-Z/]+|[A-Z][a-z]+|/(?:[a-z]+|[A-Z][a-z]+)/[^=]*|[a-z\d/]+")
_SHORTEST_LINE = 16
# Room for a path and a line number, or for the headers of an encrypted key.
_LONGEST_GAP = 400


def private_key_spans(text: str) -> Iterator[Span]:
    for before, after in pairwise([None, *_ARMOUR.finditer(text), None]):
        begin = before if before and before[1] == "BEGIN" else None
        end = after if after and after[1] == "END" else None
        start, stop = before.end() if before else 0, after.start() if after else len(text)
        if begin:
            lines = _adjoining(_lines(text, start, stop), start)
        elif end:
            # Output that starts in the middle of a key, as that of `tail` does.
            lines = _adjoining(reversed([*_lines(text, start, stop)]), stop)[::-1]
        else:
            continue
        if lines:
            yield from _spans(text, lines, begin, end)


def _lines(text: str, start: int, stop: int) -> Iterator[Span]:
    for run in _RUN.finditer(text, start, stop):
        line = run[1] or ""
        if len(line) < _SHORTEST_LINE or line.isupper() or line.islower():
            continue
        # A full line can be pronounceable by chance, but then it is not made of so few words.
        if is_random(line) or (len(line) >= 60 and len(re.findall("[A-Z0-9]", line)) > 18):
            yield run.span()


def _adjoining(lines: Iterable[Span], edge: int) -> list[Span]:
    found = [(edge, edge)]
    for start, stop in lines:
        if max(start - found[-1][1], found[-1][0] - stop) > _LONGEST_GAP:
            break
        found.append((start, stop))
    return found[1:]


def _spans(
    text: str, lines: list[Span], begin: re.Match[str] | None, end: re.Match[str] | None
) -> list[Span]:
    if end and end.start() - lines[-1][1] <= _LONGEST_GAP:
        runs = _RUN.finditer(text, lines[-1][1], end.start())
        lines += [run.span() for run in runs if run[1] and _is_last_line(text, run)]
    else:
        end = None
    if (armour := begin or end) and text.endswith("+-", 0, armour.start()):
        # A diff's sign, which base64 has too.
        lines = [(start + (text[start] == "+"), stop) for start, stop in lines]
    whole = [*([(_with_dash(text, begin), begin.end())] if begin else []), *lines]
    whole += [(_with_dash(text, end), end.end())] if end else []
    if all(_BREAK.fullmatch(text, left[1], right[0]) for left, right in pairwise(whole)):
        return [(whole[0][0], whole[-1][1])]
    # Anything else between the lines stays in sight, since it could be a command.
    return lines


def _with_dash(text: str, armour: re.Match[str]) -> int:
    """Its start. The pattern takes only four dashes, which is all that SSH.com's format has."""
    return armour.start() - text.endswith("-", 0, armour.start())


def _is_last_line(text: str, run: re.Match[str]) -> bool:
    ends_line = text[run.end()] in "\r\n\\\"' -"
    return ends_line and not _COMMAND.fullmatch(run[1].lstrip("+")) and not run[1].isdigit()
