"""Tells a random, generated value from one that is made of words."""

import re

_SAMPLE = 80
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
# Runs of letters that English, and so the names in code, all but lack.
_UNSPEAKABLE = re.compile(
    r"""
      ^[^aeiouy]+$ | [^aeiouy]{5} | ^[a-f]+$ | .{25} | q[^ul] | j[^aeiousw] | [vz][^aeiouyz]
    | [^aeiounbd]j | [^aeiouns][xzq] | ^x[^m] | x[^aeiocptm] | [aeiouy]{4} | ii | uu | yy | iw | uw
    | ^(?![bcdfgkprstw]?[hlr]?[aeiouy]|s[ckmnpqtw]|[tp]w|kn|js|ht|[hjlmnqvz])
    | ^[hlmnr][^aeiouyt] | [bfgkp][bcdfgkmpvw](?<!bb|ff|gg|pp|pd|bm|gm|kg)
    """,
    re.VERBOSE,
)


def words_of(text: str) -> list[str]:
    """`getHTTPPort_2` is get, http, port and 2."""
    return [piece.lower() for piece in _PIECE.findall(text)]


def is_random(text: str) -> bool:
    """Whether less than half of it can be read as words."""
    pieces = words_of(text[:_SAMPLE])
    words = (piece for piece in pieces if len(piece) > 2 and not _UNSPEAKABLE.search(piece))
    # Three letters are often a word by chance.
    spoken = sum(len(word) if len(word) > 3 else 2 for word in words)
    return spoken * 2 < sum(map(len, pieces))


def is_scrambled(text: str) -> bool:
    """Whether it is random and also changes case or kind of character every few characters."""
    pieces = words_of(text[:_SAMPLE])
    is_mixed = not (text.islower() or text.isupper())
    return is_mixed and len(pieces) > max(4, sum(map(len, pieces)) / 3) and is_random(text)


def is_generated(text: str) -> bool:
    """Whether it holds a long random stretch, whatever words are joined to that."""
    stretch = max(re.split(r"[^A-Za-z0-9+/]", text[:_SAMPLE]), key=len)
    return len(stretch) >= 16 and is_random(stretch)


def has_digit(text: str) -> bool:
    return any(digit in text for digit in "0123456789")
