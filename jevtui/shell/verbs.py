"""Gates a command by its verbs and options, which works for programs that have no entry too."""

import re
from itertools import pairwise, takewhile

from jevtui.shell.call import Call
from jevtui.shell.naming import danger_in, words_in
from jevtui.shell.operations import Kind

# The dry-run options of a program that has no entry.
USUAL_DRY_RUN = ("--dry-run", "--dryrun", "--help")

# `az storage account keys list` is about as deep as subcommands go.
_DEEPEST = 6
_SUBCOMMAND = re.compile(r"\w[\w:-]*|ecto\.\w+")
_ERASES = frozenset({"delete", "purge", "drop", "wipe", "erase", "terminate", "truncate"})
# These also tidy local things, such as a cache or a list of labels.
_REMOVES = frozenset(
    {"rm", "rmr", "rb", "del", "remove", "prune", "forget", "expire", "obliterate", "nuke"}
    | {"clear", "flush", "flushall", "flushdb", "reset", "revoke", "unregister", "deregister"}
    | {"decommission", "teardown", "deprovision", "destroy", "evict", "shred", "unsubscribe"}
    | {"unlist", "deactivate", "undefine", "empty"}
)
_LOCAL_THINGS = frozenset(
    {"cache", "dep", "deps", "dependency", "label", "plugin", "alias", "component", "target"}
)
_SENDS = frozenset({"upload", "downgrade"})
_SHOWS = frozenset({"get", "show", "print", "view", "read", "export", "dump", "reveal", "access"})
_SHOWS |= {"download"}
_MAKES = frozenset({"create", "generate", "regenerate", "renew", "rotate", "issue"})
# What follows one of these is a name or a query, whatever it says.
_TAKES_A_NAME = _SHOWS | {"list", "ls", "describe", "search", "query", "find", "help", "logs"}
_TAKES_A_NAME |= {"status", "explain", "create", "add", "new", "install", "test", "can", "grep"}
_TAKES_A_NAME |= {"history", "template", "inspect", "wait", "plan", "diff", "preview", "check"}
_DESTROYING_OPTION = re.compile(
    r"--?(?:force-)?(?:delete|purge|prune|wipe|destroy|drop|erase)(?:-[\w-]+)?|-rm(?:r|dir)?"
    r"|--(?:del|remove|remove-(?:all|source|sent|older)[\w-]*|reset-offsets)"
)
_SECRET = re.compile(
    r"\b(?:secret|token|password|credentials?|connection string|sas|kubeconfig|key string"
    r"|key pair|(?:api|access|admin|private|account|master) ?keys?)\b"
)
_ABOUT_A_SECRET = frozenset(
    {"policy", "report", "info", "metadata", "status", "used", "public", "count"}
)
_REVEALING_OPTION = re.compile(
    r"--(?:(?:show|reveal|include|with)-(?:secrets?|values?|passwords?|tokens?|keys?|credentials"
    r"|sensitive|decryption)|reveal|unmask)"
)


def gate_by_verbs(
    call: Call, words: list[str], dry_run: tuple[str, ...], *, is_local: bool = False
) -> None:
    """To a tool that works on this machine, `remove` and `prune` are tidying."""
    own = list(takewhile("--".__ne__, words))
    options = [
        name
        for name, _, value in (word.partition("=") for word in own if word.startswith("-"))
        if value != "false"
    ]
    subcommands = _subcommands(own)
    if "--help" not in own and (revealing := _reveals(subcommands, options)):
        call.does(Kind.SECRET, "prints a secret, to go by its name", *revealing)
    if is_dry_run(own, dry_run) or subcommands[:1] in (["plan"], ["diff"]):
        return
    for word in takewhile(_SUBCOMMAND.fullmatch, own[:3]):
        if word in _TAKES_A_NAME - _MAKES:
            break
        if why := danger_in(word):
            call.does(Kind.DANGER, why, word)
            return
    verbs = _destroying(subcommands, frozenset() if is_local else _REMOVES)
    verbs += filter(_DESTROYING_OPTION.fullmatch, options)
    if _ERASES.intersection(words_in(call.part.name[0])):
        verbs.append(call.part.name[0])
    for word in verbs[:1]:
        call.does(Kind.DANGER, "deletes or uploads something, to go by its name", word)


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


def _destroying(subcommands: list[str], removes: frozenset[str]) -> list[str]:
    for before, word in pairwise(["", *subcommands]):
        pieces = words_in(word) or [""]
        if pieces[0] in _TAKES_A_NAME:
            break
        # `delete-bucket` and `db:drop` are verbs, but `web-reset` and `DELETE_ME` are names.
        verbs = {pieces[0], word.rpartition(":")[2], word.removeprefix("force").strip("-_")}
        verbs |= {pieces[-1]} & _ERASES
        if word.isupper() and len(pieces) > 1:
            continue
        if verbs & (_ERASES | _SENDS) or (verbs & removes and before not in _LOCAL_THINGS):
            return [word]
    return []


def _reveals(subcommands: list[str], options: list[str]) -> list[str]:
    if revealing := list(filter(_REVEALING_OPTION.fullmatch, options)):
        return revealing
    for index, word in enumerate(subcommands):
        pieces = words_in(word) or [""]
        verb = pieces[0] if pieces[0] in _TAKES_A_NAME else pieces[-1]
        if subcommands[index : index + 2] == ["auth", "token"] and not subcommands[index + 2 :]:
            return ["auth", "token"]
        if {verb, *pieces[:2]} & (_SHOWS | _MAKES):
            # The noun is in the verb's own word or just before it. After it stands a name.
            phrase = subcommands[max(index - 1, 0) : index + 1]
            said = words_in(" ".join(phrase))
            if len(pieces) == 1 and subcommands[index + 1 : index + 2] == ["token"]:
                said.append("token")
            is_stored = verb in _MAKES and "secret" in said
            if _SECRET.search(" ".join(said)) and not (is_stored or _ABOUT_A_SECRET & set(said)):
                return phrase
        if verb in _TAKES_A_NAME:
            break
    return []
