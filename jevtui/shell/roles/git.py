"""The arguments that only git takes."""

import re

from jevtui.secrets.names import has_wildcard
from jevtui.shell.call import Call, quoted
from jevtui.shell.operations import Kind
from jevtui.shell.words import FOUND, TOKEN, is_exact

_HARMLESS_SETTING = re.compile(
    r"(?:color\.\w+|user\.(?:name|email)|core\.quotepath|advice\.\w+|commit\.gpgsign)=.*"
    r"|core\.(?:pager|editor)=(?:cat|true|)",
    re.IGNORECASE,
)
_LIKE_A_PATH = re.compile(r"\.[A-Za-z]\w*$|^[.:]|/$")
_LIKE_A_BRANCH = re.compile(
    rf"main|master|trunk|dev(?:elop(?:ment)?)?|staging|production|next|stable|-|HEAD.*|{TOKEN}"
    r"|(?:feat(?:ure)?|(?:bug|hot)?fix|chore|refactor|release|topic|wip|origin|upstream|tags)(?:/.+)?"
    r"|v?\d[\w.-]*|[\da-f]{7,40}|\w+(?:-[\w.]+)+"
)


def revision(call: Call, word: str) -> None:
    """A commit, a path, or `commit:path`. A commit's name is harmless when taken for a path."""
    path = re.sub(r"^:\(.*?\)|^:[!^/]|^[^:]*:(?:\d:)?", "", word).replace(TOKEN, "HEAD")
    if path not in ("", "-") and not word.startswith((":!", ":^", ":(exclude")):
        call.touches(Kind.SEARCH, path)


def checkout(call: Call, words: list[str], separator: int | None) -> None:
    """`git checkout` takes a branch, which is safe, or paths, whose changes it drops."""
    start = int(not _is_path(call, words[0])) if separator is None else separator
    discard(call, words[start:], source=words[0] if start else None)


def _is_path(call: Call, word: str) -> bool:
    if has_wildcard(word) or not is_exact(word.replace(TOKEN, "")) or _LIKE_A_PATH.search(word):
        return True
    # With no disk to ask, only the name can tell.
    return call.exists(word) if call.is_folder(".") else not _LIKE_A_BRANCH.fullmatch(word)


def discard(call: Call, words: list[str], source: str | None) -> None:
    for word in words:
        path = "." if word.startswith(":") else _pathspec(word)
        call.touches(Kind.DISCARD, path)
        if source not in (None, "HEAD"):
            # Another commit may have a file where this one has an untracked one.
            call.touches(Kind.WRITE, path)


def _pathspec(word: str) -> str:
    """To git, a wildcard also matches `/`."""
    if not has_wildcard(word) or FOUND in word:
        return word
    folder = re.split(r"[*?\[]", word)[0].rpartition("/")[0] or "."
    return f"{folder}/{FOUND}/*{re.split(r'[]*?/]', word)[-1]}"


def setting(call: Call, word: str) -> None:
    if not _HARMLESS_SETTING.fullmatch(word):
        key, _, value = word.partition("=")
        call.unknown(f"sets git's {quoted(key)}, which may run a command")
        call.subshell(value.removeprefix("!"))


def value(call: Call, word: str) -> None:
    why = "changes git's settings, which can run commands later"
    call.does(Kind.DANGER, why, *call.part.argv[:3])
