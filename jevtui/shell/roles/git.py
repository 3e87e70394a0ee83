"""The arguments that only git takes."""

import re

from jevtui.git_folders import common_folder
from jevtui.secrets.names import has_wildcard
from jevtui.shell.call import Call, quoted
from jevtui.shell.operations import Kind
from jevtui.shell.roles.use import Use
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
        path = _pathspec(call, word)
        call.touches(Kind.DISCARD, path)
        if source not in (None, "HEAD"):
            # Another commit may have a file where this one has an untracked one.
            call.touches(Kind.WRITE, path)


def delete(call: Call, word: str) -> None:
    call.touches(Kind.DELETE, _pathspec(call, word), recursive=True)


def _pathspec(call: Call, word: str) -> str:
    """To git, a wildcard also matches `/`, and a leading `:` can take in the whole repository."""
    if word.startswith(":"):
        return call.workspace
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


def fetched(use: Use, words: list[str]) -> None:
    """A remote and its branches. An address, or a refspec with `:`, is more than a look."""
    remote, *branches = words
    is_named = re.fullmatch(r"\w[\w-]*", remote) and not use.call.exists(remote)
    if not is_named or not all(re.fullmatch(r"\w[\w./*-]*", branch) for branch in branches):
        use.call.does(Kind.NETWORK, "fetches from an address, or into a local branch")


def new_branch(use: Use, words: list[str]) -> None:
    """The branch of `switch -C` or `checkout -B`, which is reset if it exists."""
    call = use.call
    may_exist = not is_exact(words[0]) or call.has_done(Kind.GIT, Kind.SYSTEM, Kind.NETWORK)
    if may_exist or not all(_lacks_branch(call, each, words[0]) for each in call.scope.directories):
        options = [name for name, role, _ in use.arguments.options if role == "new-branch"]
        call.does(
            Kind.DANGER, "moves a branch, which may orphan its commits", *call.part.name, *options
        )


def _lacks_branch(call: Call, folder: str, branch: str) -> bool:
    if not is_exact(folder) or not re.fullmatch(r"\w[\w./-]*", branch):
        return False
    disk = call.disk
    git = common_folder(list(call.folders_up_from(folder))[-1], disk.read)
    packed = disk.read(f"{git}/packed-refs") if disk.exists(f"{git}/packed-refs") else ""
    if packed is None or not disk.is_folder(f"{git}/refs/heads"):
        return False
    is_packed = f"refs/heads/{branch}".lower() in packed.lower().split()
    return not is_packed and not disk.exists(f"{git}/refs/heads/{branch}")
