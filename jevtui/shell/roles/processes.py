"""Arguments that name processes."""

import re
from itertools import pairwise

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind, Part
from jevtui.shell.roles.use import Use
from jevtui.shell.words import ON_PORT, OWN_JOB, is_exact

_SIGNAL = re.compile(r"-(?:[2-9]|1[05]?|(?:SIG)?(?:TERM|KILL|INT|HUP|QUIT|USR[12]))")
# As a regular expression, this means the same to pkill and to Python.
_PLAIN_PATTERN = re.compile(r"(?:[\w ./:@=-]|(?<=\.)\*)+", re.ASCII)


def stop(use: Use, words: list[str]) -> None:
    """What `kill` is given. The words of each operation say how to find the process."""
    call = use.call
    arguments = call.part.arguments
    if arguments == ["-0", *words]:
        use.instead_of(Kind.SYSTEM, Kind.INSPECT, "tests whether a process runs")
        return
    targets = arguments[1:] if _SIGNAL.fullmatch(arguments[0]) else arguments
    found = [_target(call, word) for word in words]
    if targets == words and all(found):
        use.instead_of(Kind.SYSTEM, Kind.INSPECT, "stops a process of its own")
    for target in filter(None, found):
        if target != ("job",):
            call.does(Kind.KILL, "stops a process", *target)
    if not all(found) and any(map(_looks_up_by_name, call.shell.parts)):
        why = "stops every process that a search by name finds"
        call.does(Kind.DANGER, why, *call.part.name, "pgrep")


def _target(call: Call, word: str) -> tuple[str, ...] | None:
    if word == OWN_JOB or re.fullmatch(r"%[\d%+-]?", word):
        return ("job",)
    if re.fullmatch(r"[1-9][0-9]{0,9}", word):
        return (word,)
    port = word.removeprefix(ON_PORT)
    return ("port", port) if port != word and re.fullmatch(r"[0-9]{1,5}", port) else None


def _looks_up_by_name(part: Part) -> bool:
    if part.name == ("lsof",):
        is_everything = part.arguments == ["-t"]
        return is_everything or any(re.match(r"-\w*[cu]", word) for word in part.arguments)
    return part.name in (("pgrep",), ("pidof",), ("ps",), ("jps",), ("pstree",), ("top",))


def stop_by_name(use: Use, words: list[str]) -> None:
    call = use.call
    *options, pattern = [word for word in call.part.arguments if not _SIGNAL.fullmatch(word)] or [
        ""
    ]
    is_plain = words == [pattern] and _PLAIN_PATTERN.fullmatch(pattern) and pattern.count("*") < 3
    if call.part.name == ("pkill",) and options in ([], ["-f"]) and is_plain:
        use.instead_of(Kind.SYSTEM, Kind.INSPECT, "stops processes of its own")
        call.does(Kind.KILL, "stops processes by name", "name", pattern)


def ps_letters(use: Use, words: list[str]) -> None:
    """In BSD's style, options have no dash, and `e` prints each process's variables."""
    arguments = use.call.part.arguments
    for index, (before, word) in enumerate(pairwise(["", *arguments])):
        # As in `ps axo pid,user` and `ps -u dev`.
        is_value = before == "-u" or (index == 1 and before.endswith(("o", "O", "k", "U")))
        if word in words and "e" in word and not is_value:
            use.call.does(Kind.SECRET, "prints other processes' variables", "ps", word)


def ids_on_port(call: Call) -> str | None:
    """What `lsof -ti :3000` prints."""
    line = " ".join(call.part.arguments).replace(" -sTCP:LISTEN", "")
    match = re.fullmatch(r"(?:-ti|-t -i) ?(?i:tcp)?:([0-9]+)|-i ?(?i:tcp)?:([0-9]+) -t", line)
    return ON_PORT + (match[1] or match[2]) if match and is_exact(line) else None
