"""Which refs a `git push` changes, by its arguments and the repository's settings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from jevtui.features.approvals.pushes import default_remote
from jevtui.saving.git import Git, GitFailed

HEADS, TAGS = "refs/heads/", "refs/tags/"
_SHORT = {"f": "force", "d": "delete", "n": "dry-run"}
_TAKE_A_VALUE = ("push-option", "repo", "receive-pack", "exec", "recurse-submodules")
_LONG = (
    *("force", "force-with-lease", "delete", "dry-run", "mirror", "prune", "all", "branches"),
    *("tags", *_TAKE_A_VALUE),
)
_TRUE = ("", "true", "yes", "on", "1")


class Update(NamedTuple):
    # The ref's whole name on the remote.
    target: str
    # What it is set to, as a revision. Empty if it is deleted.
    source: str
    is_forced: bool


class Push:
    def __init__(self, git: Git, argv: list[str], arguments: list[str]) -> None:
        self._git = git
        before = argv[: len(argv) - len(arguments)]
        given = (word.partition("=") for option, word in pairwise(before) if option == "-c")
        self._given = {key: value for key, _, value in given}
        self._settings = git.settings | self._given
        self.options, operands = _sorted_arguments(arguments)
        self._branch = ""
        with suppress(GitFailed):
            self._branch = git.lines("symbolic-ref", "HEAD")[0].removeprefix(HEADS)
        named = operands[0] if operands else self.options.get("repo")
        self.remote = named or default_remote(self._settings, self._branch)
        self._specs = operands[1:]
        listed = git.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        fields = (line.split(" ") for line in listed)
        self.refs = {name: commit for name, commit, link in fields if not link}

    @cached_property
    def fetched(self) -> dict[str, str]:
        """The remote's refs as last fetched, by their names there."""
        found = {}
        for spec in self._all(f"remote.{self.remote}.fetch"):
            theirs, _, ours = spec.lstrip("+").partition(":")
            for name, commit in self.refs.items():
                if ours.startswith("refs/remotes/") and (there := _mapped(name, ours, theirs)):
                    found[there] = commit
        return found

    def updates(self) -> Iterator[Update]:
        options = self.options
        is_mirror = self._settings.get(f"remote.{self.remote}.mirror", "no").lower() in _TRUE
        is_mirror |= "mirror" in options
        is_forced = is_mirror or "force" in options or "force-with-lease" in options
        for spec in [f"{each}*" for each in (HEADS, TAGS)] if is_mirror else self._refspecs():
            source, has_target, target = spec.removeprefix("+").partition(":")
            forces = is_forced or spec.startswith("+")
            if "delete" in options:
                yield Update(self._on_remote(source, ""), "", True)
            elif not source and not target:
                shared = (name for name in self.refs if name in self.fetched)
                yield from (Update(name, name, forces) for name in shared)
            elif "*" in source:
                prunes = is_mirror or "prune" in options
                yield from self._matching(source, target or source, forces, prunes)
            elif has_target:
                source = source and self._local(source)
                yield Update(self._on_remote(target, source), source, forces or not source)
            else:
                source = self._local(source)
                yield Update(self._own_target(source), source, forces)

    def _refspecs(self) -> list[str]:
        specs = [
            TAGS + word if before == "tag" else word
            for before, word in pairwise(["", *self._specs])
            if word != "tag"
        ]
        if self.options.keys() & {"all", "branches"}:
            specs.append(f"{HEADS}*")
        if "tags" in self.options:
            specs.append(f"{TAGS}*")
        default = ":" if self._settings.get("push.default") == "matching" else HEADS + self._branch
        return specs or self._all(f"remote.{self.remote}.push") or [default]

    def _matching(self, source: str, target: str, forces: bool, prunes: bool) -> Iterator[Update]:
        sent = {there: name for name in self.refs if (there := _mapped(name, source, target))}
        yield from (Update(there, name, forces) for there, name in sent.items())
        for there in self.fetched if prunes else ():
            if there not in sent and _mapped(there, target, source):
                yield Update(there, "", True)

    def _local(self, name: str) -> str:
        if name in ("HEAD", "@") and self._branch:
            return HEADS + self._branch
        spellings = (prefix + name for prefix in ("", "refs/", TAGS, HEADS))
        return next((each for each in spellings if each in self.refs), name)

    def _on_remote(self, name: str, source: str) -> str:
        if name.startswith("refs/"):
            return name
        if name.startswith(("heads/", "tags/")):
            return f"refs/{name}"
        is_tag = source.startswith(TAGS) if source else TAGS + name in self.refs
        return TAGS + name if is_tag and HEADS + name not in self.fetched else HEADS + name

    def _own_target(self, source: str) -> str:
        """Where a ref goes when the command does not say. `HEAD` always keeps its name."""
        if not {"HEAD", "+HEAD"} & set(self._specs):
            for spec in self._all(f"remote.{self.remote}.push"):
                ours, _, theirs = spec.lstrip("+").partition(":")
                if there := _mapped(source, self._local(ours), theirs):
                    return self._on_remote(there, source)
            upstream = self._settings.get(f"branch.{source.removeprefix(HEADS)}.merge")
            if upstream and self._settings.get("push.default") in ("upstream", "tracking"):
                return upstream
        return self._on_remote(source, source)

    def _all(self, key: str) -> list[str]:
        stored = self._git.lines("config", "--get-all", key) if key in self._git.settings else []
        return stored + ([self._given[key]] if key in self._given else [])


def _mapped(name: str, pattern: str, replacement: str) -> str:
    """A name carried from one side of a refspec to the other. Empty if it does not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return replacement if name == pattern else ""
    is_match = name.startswith(start) and name.endswith(end)
    return replacement.replace("*", name[len(start) : len(name) - len(end)]) if is_match else ""


def _sorted_arguments(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """Options by their long names. Git takes any unambiguous start of one, and `--no-`."""
    options: dict[str, str] = {}
    operands: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            typed, has_value, value = word[2:].partition("=")
            start = typed.removeprefix("no-")
            name = next((each for each in _LONG if each.startswith(start)), start)
            if start != typed:
                options.pop(name, None)
            else:
                options[name] = (
                    next(words, "") if name in _TAKE_A_VALUE and not has_value else value
                )
        elif cluster := re.fullmatch(r"-([^o]*)(o?)(.*)", word, re.DOTALL):
            options |= {_SHORT[letter]: "" for letter in cluster[1] if letter in _SHORT}
            if cluster[2] and not cluster[3]:
                next(words, "")
        else:
            operands.append(word)
    return options, operands
