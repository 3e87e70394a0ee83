"""Arguments that name files, here or on the network."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind
from jevtui.shell.roles.use import Use
from jevtui.shell.words import is_exact


def touch(kind: Kind, call: Call, word: str, *, recursive: bool = False) -> None:
    if word and (word != "-" or kind in (Kind.DELETE, Kind.DISCARD)):
        call.touches(kind, word, recursive=recursive)


def transfer(use: Use, words: list[str], *, moves: bool) -> None:
    use.sources, use.moves = words, moves
    for word in words:
        use.call.touches(Kind.READ, word)
    if (folder := use.arguments.value_of("-t", "--target-directory")) is not None:
        put_in(use, [f"{folder}/"])


def put_in(use: Use, words: list[str]) -> None:
    call, destination = use.call, words[0]
    is_folder = (
        len(use.sources) > 1 or destination.endswith(("/", ".")) or call.is_folder(destination)
    )
    is_folder &= use.arguments.value_of("-T", "--no-target-directory") is None
    workspace = call.shell.surroundings.workspace + "/"
    stays = all(f"{posixpath.normpath(p)}/".startswith(workspace) for p in call.paths(destination))
    if use.moves and destination == "/dev/null":
        call.does(Kind.DANGER, "throws files away by moving them onto a device", destination)
    for source in use.sources:
        name = posixpath.basename(source.rstrip("/"))
        call.touches(Kind.WRITE, f"{destination}/{name}" if is_folder else destination)
        if use.moves and stays:
            call.touches(Kind.MOVE, source, recursive=True)
        elif use.moves:
            call.touches(Kind.DELETE, source, recursive=True)


def url(call: Call, word: str) -> None:
    if word.lower().startswith("file:"):
        call.touches(Kind.READ, re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", word))
    elif is_exact(word) and (name := posixpath.basename(word.partition("?")[0])):
        # `wget` and `curl -O` save it under this name.
        call.downloads_to(name)


def upload(call: Call, word: str) -> None:
    if match := re.match(r"[^=@<]*=?[@<]([^;]+)", word):
        touch(Kind.READ, call, match[1])


def download(call: Call, word: str) -> None:
    touch(Kind.WRITE, call, word)
    call.downloads_to(word)


def block_operand(call: Call, word: str) -> None:
    key, _, value = word.partition("=")
    if key in ("if", "of"):
        call.touches(Kind.READ if key == "if" else Kind.WRITE, value)


def archive(use: Use, words: list[str]) -> None:
    """tar's file, which it writes or reads by its mode."""
    given = {name for name, _, _ in use.arguments.options}
    kind = Kind.EDIT if given & {"-r", "-u", "--append", "--update", "--delete"} else Kind.READ
    touch(Kind.WRITE if given & {"-c", "--create"} else kind, use.call, words[0])
