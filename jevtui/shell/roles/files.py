"""Arguments that name files, here or on the network."""

import posixpath
import re

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind
from jevtui.shell.roles.use import Use
from jevtui.shell.words import UNKNOWN

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_HARD_PATTERN = re.compile(r"[?*+@!]\(|\{[^{]*\.\.|\|")
_WRITING_SCRIPT = re.compile(r"(?:^|[^A-Za-z_])[gp]*w(?:\s|[/.])")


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


def project(call: Call, word: str) -> None:
    """Code that a tool builds, checks or runs."""
    if "://" in word:
        call.does(Kind.NETWORK, "takes its input from the network")
    call.touches(Kind.TASK, word.partition("::")[0], "runs code")


def own_pattern(call: Call, word: str) -> list[str]:
    """The paths in a pattern that the program expands itself, braces and groups included."""
    done, pending = [], [word]
    while pending:
        word = pending.pop()
        if match := _BRACES.search(word):
            choices = match[1].split(",")
            call.shell.budget.spend(len(word) * len(choices), len(choices))
            pending += [word[: match.start()] + each + word[match.end() :] for each in choices]
        else:
            done.append(UNKNOWN if _HARD_PATTERN.search(word) else word)
    return done


def edited_in_place(use: Use, words: list[str]) -> None:
    """sed's files, and the backups that it makes of them."""
    suffix = use.arguments.value_of("-i", "-I", "--in-place")
    for word in words:
        touch(Kind.EDIT, use.call, word)
        if suffix:
            touch(Kind.EDIT, use.call, word + suffix)
    if _WRITING_SCRIPT.search(words[0]) and words[1:]:
        # BSD sed takes the script for the suffix of `-i`, and the first file for the script.
        use.call.unknown("has a file name that BSD sed would run as a script")
