"""Whether a command prints a secret, to go by its subcommands and options."""

import re

from jevtui.shell.naming import SHOWS, TAKES_A_NAME, words_in

MAKES = frozenset({"create", "generate", "regenerate", "renew", "rotate", "issue"})

_SECRET = re.compile(
    r"\b(?:secret|tokens?|passwords?|cred(?:ential)?s?|connection (?:strings?|uri)|sas|kubeconfig"
    r"|key string|key pair|auth get key"
    r"|(?:api|access|admin|private|account|master|shared|service|signing) ?keys?)\b"
)
_ABOUT_A_SECRET = frozenset(
    {"policy", "report", "info", "metadata", "status", "used", "public", "count", "usage"}
)
# A subcommand with no verb, which prints what it names.
_NAMES_A_SECRET = re.compile(
    r"(?:o?auth|access|join|id|identity|bearer|session|refresh|api)[-_: ]tokens?"
    r"|(?:initial|admin|root)-password|connection-(?:string|uri)|service-key|api-keys"
    r"|(?:\w+-)?creds|docker-config"
)
_MANAGES = TAKES_A_NAME | {"set", "update", "delete", "remove", "rm", "revoke", "verify"}
_REVEALING_OPTION = re.compile(
    r"--(?:(?:show|reveal|include|with|expose|print|display)-(?:secrets?|values?|passwords?|tokens?"
    r"|keys?|credentials|sensitive|decryption)|reveal|unmask|no-mask|no-redact)"
)


def reveals(program: str, subcommands: list[str], options: list[str]) -> list[str]:
    """The words that say so, if any."""
    if revealing := list(filter(_REVEALING_OPTION.fullmatch, options)):
        return revealing
    for index, word in enumerate(subcommands):
        pieces = words_in(word) or [""]
        verb = pieces[0] if pieces[0] in TAKES_A_NAME else pieces[-1]
        # The noun is in the verb's own word or just before it. After it stands a name.
        phrase = subcommands[max(index - 1, 0) : index + 1]
        if index == 0 and "credential" in program:
            phrase = [program, word]
        following = subcommands[index + 1 : index + 2]
        is_named = _NAMES_A_SECRET.fullmatch(word) or _NAMES_A_SECRET.fullmatch(" ".join(phrase))
        if is_named and verb not in _MANAGES and not _MANAGES.intersection(following):
            return phrase
        if "list" not in (verb, *following) and {verb, *pieces[:2]} & (SHOWS | MAKES):
            said = words_in(" ".join(phrase))
            if len(pieces) == 1 and following == ["token"]:
                said.append("token")
            is_stored = verb in MAKES and "secret" in said
            if _SECRET.search(" ".join(said)) and not (is_stored or _ABOUT_A_SECRET & set(said)):
                return phrase
        if verb in TAKES_A_NAME:
            break
    return []
