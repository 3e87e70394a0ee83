"""Words are strings. Control characters, which no analysed command holds, mark their gaps."""

import re

UNKNOWN = "\0"
# A plain token, such as a number or a commit's hash: never an option, and never two words.
TOKEN = "\1"
# Any depth of folders, in the names that a search prints.
FOUND = "\2"
DOWNLOADED = "\3"
# The id of a background job that the command line itself started.
OWN_JOB = f"{TOKEN}job"
# With a number after it: the ids of the processes that use that port.
ON_PORT = f"{TOKEN}port"
# The file name that a process substitution stands for.
PIPE = "/dev/fd/63"

_GAP = re.compile("[\0-\3]")


def is_exact(word: str) -> bool:
    return not _GAP.search(word)


def is_opaque(word: str) -> bool:
    return UNKNOWN in word or DOWNLOADED in word


def shown(word: str) -> str:
    return _GAP.sub("…", word.replace(FOUND, "**"))


def with_found(words: list[str], placeholder: str, name: str) -> list[str]:
    """A command with a found name in place of `{}`. Inside a longer word, it is not followed."""
    inside = UNKNOWN if FOUND in name else name
    return [name if word == placeholder else word.replace(placeholder, inside) for word in words]


def path_on_a_host(word: str) -> str | None:
    """The path in `host:path` or in an address. A word that is local has none."""
    match = re.fullmatch(r"(?:\w+://[^/]*|(?:[^/:]*\[[\w:.%]+\]|[^/:]+):)(.*)", word, re.DOTALL)
    return match[1] if match else None
