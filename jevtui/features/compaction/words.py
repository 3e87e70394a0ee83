"""Splits text into words, paths and kinds of line. Words are bytes, which split much faster."""

import re
import string
from itertools import repeat
from typing import NamedTuple


def _blanking_all_but(kept: str) -> bytes:
    return bytes(byte if chr(byte) in kept or byte > 127 else 32 for byte in range(256))


_ONLY_WORDS = _blanking_all_but(string.ascii_letters + string.digits + "_\n")
_ONLY_PATHS = _blanking_all_but(string.ascii_letters + string.digits + "_.@/-")
_SLASH = ord("/")
_WORD_PART = re.compile(rb"[A-Z]?[a-z]{3,}")
# As `grep` says where a line is from.
_LOCATION = re.compile(r"(?:Line |[^\s:]++:)?\d++[:-]\s*+")
_LISTED_PATH = re.compile(r"(?:\S{1,3} ++)?[\w.@-]*+(?:/[\w.@-]++)++:?")
_ERROR = re.compile(r"(?:rror|xception|ERROR|panic|fatal|FAIL|FAILED)(?:[:\[]| [A-Z]| \S+/)")
_IMPORTS = ("import", "from", "use", "#include", "require")
_DECLARES = (
    *("class", "def", "export", "fn", "func", "function", "interface", "pub", "struct", "type"),
    *("async", "private", "public", "fun", "impl", "enum"),
)


class LineKind(NamedTuple):
    is_path: bool = False
    imports: bool = False
    declares: bool = False
    is_comment: bool = False


_PLAIN, _PATH, _COMMENT = LineKind(), LineKind(is_path=True), LineKind(is_comment=True)
_BY_FIRST_WORD = dict.fromkeys(_IMPORTS, LineKind(imports=True))
_BY_FIRST_WORD |= dict.fromkeys(_DECLARES, LineKind(declares=True))


def kind_of(line: str) -> LineKind:
    """Of a line that is stripped."""
    if location := _LOCATION.match(line):
        line = line[location.end() :]
    if kind := _BY_FIRST_WORD.get(line.partition(" ")[0]):
        return kind
    if "/" in line and _LISTED_PATH.fullmatch(line):
        return _PATH
    return _COMMENT if line.startswith(("//", "#", "/*", "*", "--")) else _PLAIN


def reports_error(line: str) -> bool:
    return bool(_ERROR.search(line))


def words_in(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_ONLY_WORDS).split()


def paths_in(text: str) -> list[bytes]:
    if "/" not in text:
        return []
    tokens = text.encode(errors="replace").translate(_ONLY_PATHS).split()
    return [each.rstrip(b"./-").removeprefix(b"//") for each in tokens if _SLASH in each]


def names_in(text: str) -> list[bytes]:
    return words_in(text) + paths_in(text)


def bare_lines(text: str) -> list[bytes]:
    """Each line's words, without the number that `read` or `grep -n` put before it."""
    lines = text.encode(errors="replace").translate(_ONLY_WORDS).split(b"\n")
    return list(map(bytes.lstrip, map(bytes.rstrip, lines), repeat(b" 0123456789")))


def is_compound(word: bytes) -> bool:
    """Whether it is no ordinary word, as `max_size` and `maxSize` are not."""
    return not (word.isalpha() and word[1:].islower())


def parts_of(word: bytes) -> list[bytes]:
    return list(map(bytes.lower, _WORD_PART.findall(word)))
