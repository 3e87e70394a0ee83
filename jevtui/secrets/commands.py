"""What a marker may cover in a command, which a person or the judge approves in scrubbed form."""

import re
from collections.abc import Iterator

from jevtui.secrets.randomness import has_digit, is_generated, is_scrambled

Span = tuple[int, int]

# No shell gives any of these a meaning inside a word.
INERT = r"A-Za-z0-9_.~+/@!%^*?#=:À-ÿ-"
PIECE = re.compile(rf"[,{INERT}]+")
_PATH_OR_VARIABLE = re.compile(r"[/.~]|^(?:[A-Z_]{3}|[a-z_]{3})|^[*?]")
_PROGRAM = re.compile(r"[^A-Z]*|[^a-z]*|[A-Za-z_-]*\d*|.*[*?=].*")
_SAMPLE = 200


def may_be_program(text: str, name: Span, between: str) -> bool:
    """To a shell, `PASSWORD= x` and `A=password: x` both set a variable and then run x."""
    is_apart = " " in between or "\t" in between
    return is_apart and (between[0] == "=" or text.endswith("=", 0, name[0]))


def inert_pieces(start: int, value: str) -> Iterator[Span]:
    """The value without its shell operators, nor what they could run, expand or write to.

    Quotes do not make them safe to hide: `eval`, or an earlier quote, can undo those.
    """
    for piece in PIECE.finditer(value):
        is_file = value.endswith(("<", ">"), 0, piece.start())
        if piece.start() == 0 or (not is_file and is_gibberish(piece[0][:_SAMPLE])):
            yield start + piece.start(), start + piece.end()


def is_no_program(word: str) -> bool:
    return is_gibberish(word) or is_scrambled(word) or is_generated(word)


def is_gibberish(word: str) -> bool:
    """Whether no program, file or variable would be called that."""
    if _PATH_OR_VARIABLE.search(word):
        return False
    has_symbol = re.search(r"[!@#%^]", word) or (len(word) > 11 and re.search("[*=]", word))
    return bool(has_symbol and has_digit(word)) or not _PROGRAM.fullmatch(word)
