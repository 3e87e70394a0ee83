"""Archives and compressed files."""

import re
from itertools import pairwise

from jevtui.shell.operations import Kind
from jevtui.shell.roles.files import touch
from jevtui.shell.roles.use import Use

_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_PACKED = re.compile(r"(?i)(?:[.-]gz|[._-]z|\.(?:bz2?|xz|lzma|lz|zst))$|(\.t(?:[agxl]z|bz2?|zst))$")


def archive(use: Use, words: list[str]) -> None:
    """tar's file, which it writes or reads by its mode."""
    kind = Kind.EDIT if use.has("-r", "-u", "--append", "--update", "--delete") else Kind.READ
    touch(Kind.WRITE if use.has("-c", "--create") else kind, use.call, words[0])


def members(use: Use, words: list[str]) -> None:
    """What follows unzip's archive: names in it, and `-d` with a folder."""
    for before, word in pairwise(["", *words]):
        if before == "-d" or word.startswith("-d"):
            touch(Kind.EDIT, use.call, word.removeprefix("-d"))
        elif use.has("-p"):
            use.call.mentions(word.lstrip("/"))


def packed(use: Use, words: list[str]) -> None:
    """A file that is replaced by its packed or unpacked twin. Only `-f` overwrites that."""
    call = use.call
    unpacks = use.has("-d") or call.part.name == ("gunzip",)
    for word in words:
        twin = word + _SUFFIXES.get(call.part.name[0], ".gz")
        if unpacks:
            twin = _PACKED.sub(lambda match: ".tar" if match[1] else "", word)
        touch(Kind.EDIT, call, word)
        touch(Kind.WRITE if use.has("-f") else Kind.EDIT, call, twin)
