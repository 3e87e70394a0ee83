"""Gates a command by its verbs and options, which works for programs that have no entry too."""

import re
from itertools import pairwise, takewhile

from jevtui.shell.call import Call
from jevtui.shell.languages.inline import inspect_sql
from jevtui.shell.naming import DISK_DEVICE, TAKES_A_NAME, danger_in, is_system_place, words_in
from jevtui.shell.operations import Kind
from jevtui.shell.revealing import MAKES, reveals
from jevtui.shell.words import path_on_a_host

# The dry-run options of a program that has no entry.
USUAL_DRY_RUN = ("--dry-run", "--dryrun", "-dry-run", "--dry", "--what-if", "--help")

# `az storage account keys list` is about as deep as subcommands go.
_DEEPEST = 6
_SUBCOMMAND = re.compile(r"\w[\w:-]*|ecto\.\w+")
_ERASES = frozenset(
    {"delete", "purge", "drop", "wipe", "erase", "terminate", "truncate", "expunge"}
)
# These also tidy local things, such as a cache or a list of labels.
_REMOVES = frozenset(
    {"rm", "rmr", "rb", "del", "remove", "prune", "forget", "expire", "obliterate", "nuke"}
    | {"clear", "flush", "reset", "revoke", "unregister", "deregister", "gc", "rmm"}
    | {"decommission", "teardown", "deprovision", "destroy", "evict", "shred", "unsubscribe"}
    | {"unlist", "deactivate", "undefine", "empty"}
)
# These are grave when they are done to a service, or to one of the things that a service keeps.
_DISRUPTS = frozenset(
    {"stop", "kill", "cancel", "abort", "disable", "detach", "unset", "uninstall", "down", "drain"}
    | {"restore", "rollback", "revert", "restart", "suspend", "archive", "rotate", "roll", "leave"}
    | {"clean", "cleanup", "trim", "compact", "seek", "unload", "failover", "shutdown", "resize"}
    | {"trim-prefix"}
)
_SERVICE_THING = re.compile(
    r"(?:app|workflow|pipeline|cluster|node|subscription|deployment|volume|secret|backup|snapshot"
    r"|flag|instance|queue|topic|stream|bucket|index|database|runner|tenant|filesystem|key)(?:e?s)?"
)
_LOCAL_THINGS = frozenset(
    {"cache", "dep", "deps", "dependency", "label", "plugin", "alias", "component", "target"}
)
# A verb and its object in one word, such as `deleteall` or `rmpool`.
_RUN_TOGETHER = re.compile(
    rf"(delete|remove|purge|clear|flush|drop|destroy|rm)(?:all|db|pool|{_SERVICE_THING.pattern})"
)
_SENDS = frozenset({"upload", "downgrade"})
_COPIES = frozenset({"cp", "scp", "pscp", "copy", "rsync", "sync", "transfer", "put", "push"})
_QUERIES = frozenset({"sql", "query", "execute", "eval", "runner"})
_LOOKS = TAKES_A_NAME - MAKES - {"add", "install", "new", "check", "test"}
_LOOKS |= {"info", "stats", "usage", "detail", "examine", "log", "id"}
_DESTROYING_OPTION = re.compile(
    r"""--?(?:force-|auto-?|security-)?(?:delete|purge|prune|wipe|destroy|drop|erase|nuke|expunge)
        (?:-[\w-]+)?
    | -rm(?:r|dir)? | /(?i:mir|purge) | --remove-(?:all|source|sent|older|extra)[\w-]*
    | --(?:del|remove|forget|reset-offsets|no-backup|[\w-]*data-?loss|yes-i-[\w-]+)""",
    re.VERBOSE,
)


def gate_by_verbs(
    call: Call,
    words: list[str],
    dry_run: tuple[str, ...],
    *,
    is_local: bool = False,
    is_service: bool = False,
) -> None:
    """To a local tool `remove` and `prune` are tidying. To a service even `stop` is grave."""
    program = call.part.name[0]
    own = list(takewhile("--".__ne__, words))
    options = [
        name
        for name, _, value in (word.partition("=") for word in own if word.startswith(("-", "/")))
        if value != "false"
    ]
    subcommands = _subcommands(own)
    if "--help" not in own and (revealing := reveals(program, subcommands, options)):
        call.does(Kind.SECRET, "prints a secret, to go by its name", *revealing)
    if is_dry_run(own, dry_run) or subcommands[:1] in (["plan"], ["diff"]):
        return
    _gate_operands(call, own, subcommands)
    for word in takewhile(_SUBCOMMAND.fullmatch, own[:3]):
        if word in TAKES_A_NAME - MAKES:
            break
        if why := danger_in(word):
            call.does(Kind.DANGER, why, word)
            return
    verbs = _destroying(own, is_local=is_local, is_service=is_service)
    verbs += filter(_DESTROYING_OPTION.fullmatch, options)
    if _ERASES.intersection(words_in(program)):
        verbs.append(program)
    for word in verbs[:1]:
        call.does(Kind.DANGER, "deletes, stops or uploads something, to go by its name", word)


def is_dry_run(words: list[str], spellings: tuple[str, ...]) -> bool:
    """The last such option counts: `--dry-run=none` and `--no-dry-run` are the real thing."""
    is_dry = False
    for word in takewhile("--".__ne__, words):
        name, _, value = word.partition("=")
        if name in spellings:
            is_dry = value in ("", "true", "client", "server")
        elif name.replace("--no-", "--", 1) in spellings:
            is_dry = False
    return is_dry


def _gate_operands(call: Call, words: list[str], subcommands: list[str]) -> None:
    """A statement, another machine's system folder or a disk is grave whoever is given it."""
    program = call.part.name[0]
    if _QUERIES.intersection(subcommands):
        for word in words:
            inspect_sql(call, word)
    for word in _destinations([program, *words]):
        if is_system_place(path_on_a_host(word) or word):
            call.does(Kind.DANGER, "copies into a system folder of another machine", word)
    disks = list(filter(DISK_DEVICE.match, words))
    said = words_in(" ".join(word for word in words if word not in disks))
    if disks and not _LOOKS.intersection(said):
        call.does(Kind.DANGER, "works directly on a disk", program, disks[0])


def _destinations(argv: list[str]) -> list[str]:
    """What follows the source of a copy, if it is on another machine."""
    operands = [word for word in argv if not word.startswith("-")]
    for index, verb in enumerate(operands[:_DEEPEST]):
        if verb in _COPIES:
            is_sent = verb in ("put", "push")
            return [word for word in operands[index + 2 :] if is_sent or path_on_a_host(word)]
    return []


def _subcommands(words: list[str]) -> list[str]:
    """The words that may be subcommands. One that follows an option may be its value instead."""
    found: list[str] = []
    depth = 0
    for before, word in pairwise(["", *words]):
        if word.startswith("-"):
            continue
        depth += not before.startswith("-") or "=" in before
        if depth > _DEEPEST:
            break
        if _SUBCOMMAND.fullmatch(word):
            found.append(word)
    return found


def _destroying(words: list[str], *, is_local: bool, is_service: bool) -> list[str]:
    subcommands = _subcommands(words)
    values = {word for before, word in pairwise(words) if re.fullmatch(r"-[^=]+", before)}
    for before, word, after in zip(
        ["", *subcommands], subcommands, [*subcommands[1:], ""], strict=False
    ):
        pieces = words_in(word) or [""]
        if pieces[0] in TAKES_A_NAME:
            break
        if word.isupper() and len(pieces) > 1:
            continue
        # `delete-bucket` and `db:drop` are verbs, but `web-reset` and `DELETE_ME` are names.
        *topics, last = word.split(":")
        verbs = {pieces[0], last, word.removeprefix("force").strip("-_")}
        verbs |= {pieces[-1]} & _ERASES
        if together := _RUN_TOGETHER.fullmatch(word.lower()):
            verbs.add(together[1])
        if verbs & (_ERASES | _SENDS):
            return [word]
        thing = topics[-1] if topics else before
        if is_local or thing in _LOCAL_THINGS:
            continue
        # In `restore list`, the first word is a noun.
        is_kept = (is_service or _SERVICE_THING.fullmatch(thing)) and after not in _LOOKS
        if verbs & _REMOVES or (is_kept and last in _DISRUPTS and word not in values):
            return [word]
    return []
