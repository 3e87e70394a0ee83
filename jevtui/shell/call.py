"""One command while it is being interpreted: where its operations are written down."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

from jevtui.secrets.names import is_secret_variable
from jevtui.shell import variables
from jevtui.shell.dialects import Dialect
from jevtui.shell.limits import Budget
from jevtui.shell.naming import danger_in, danger_on_stage
from jevtui.shell.operations import CHANGES, Kind, Operation, Part
from jevtui.shell.scope import Disk, Outcome, Scope, Surroundings
from jevtui.shell.words import DOWNLOADED, FOUND, TOKEN, UNKNOWN, is_exact, shown
from jevtui.text import elide

_PATH_IN_ARGUMENT = re.compile(r"(?:[\w.-]+[=:])*[@<]?([^\s;]+)(?:;\w+=.*)?")
_OUTPUT_OPTION = re.compile(
    r"-o|-out|--(?:out(?:put)?(?:-?(?:file|dir))?|log-?file|junit-?xml)", re.I
)


class Shell(Protocol):
    """The walker, as seen by a command that runs other commands."""

    surroundings: Surroundings
    # That of the script that is being walked.
    dialect: Dialect
    budget: Budget
    parts: list[Part]
    downloads: set[str]

    def script(
        self, script: str, scope: Scope, stdin: str, within: Part, *, beside: bool
    ) -> Outcome:
        """Walk a nested script. One that is `beside` a part is not run by it."""

    def command(self, argv: list[str], scope: Scope, stdin: str, parent: Part) -> Outcome: ...

    def reading(self, dialect: Dialect) -> AbstractContextManager[None]: ...


@dataclass(slots=True)
class Call:
    shell: Shell
    part: Part
    scope: Scope
    stdin: str
    # The packages of a monorepo that its options select.
    packages: list[str] = field(default_factory=list)

    @property
    def home(self) -> str:
        return self.shell.surroundings.home

    @property
    def workspace(self) -> str:
        return self.shell.surroundings.workspace

    @property
    def disk(self) -> Disk:
        return self.shell.surroundings.disk

    def does(self, kind: Kind, why: str, *words: str, beside: bool = False) -> None:
        self.part.operations.append(Operation(kind, why=why, words=words, beside=beside))

    def unknown(self, why: str, *, beside: bool = False) -> None:
        self.does(Kind.UNKNOWN, why, beside=beside)

    def differs(self, what: str) -> None:
        self.unknown(f"uses {what}, which {self.shell.dialect} reads in its own way", beside=True)

    def has_done(self, *kinds: Kind) -> bool:
        """Whether any part so far has an operation of one of these kinds."""
        return any(each.kind in kinds for part in self.shell.parts for each in part.operations)

    def suspects(self, name: str) -> None:
        if why := danger_in(name):
            self.does(Kind.DANGER, why, name)

    def touches(
        self, kind: Kind, word: str, why: str = "", *, recursive: bool = False, beside: bool = False
    ) -> None:
        for path in self.paths(word):
            self.part.operations.append(Operation(kind, path, why, recursive, (), beside))

    def paths(self, word: str) -> list[str]:
        # Many programs expand a `~` that the shell left alone.
        if word.startswith("~/"):
            word = self.home + word[1:]
        if word.startswith(("/", UNKNOWN, DOWNLOADED, TOKEN)):
            return [word]
        return [f"{folder}/{word}" for folder in self.scope.directories]

    def mentions(self, word: str) -> None:
        """Note a word that some program may take as a path: `x`, `--file=x`, `@x`."""
        if len(word) < 1024 and "://" not in word and (match := _PATH_IN_ARGUMENT.fullmatch(word)):
            self.touches(Kind.MENTION, match[1])

    def exists(self, word: str) -> bool:
        return is_exact(word) and any(map(self.shell.surroundings.disk.exists, self.paths(word)))

    def is_folder(self, word: str) -> bool:
        paths = self.paths(word)
        return all(
            is_exact(path) and self.shell.surroundings.disk.is_folder(path) for path in paths
        )

    def folders_up_from(self, folder: str) -> Iterator[str]:
        """A folder and those above it, as far as the top of its repository."""
        folder = posixpath.normpath(folder)
        yield folder
        while folder != posixpath.dirname(folder) and not self.disk.exists(f"{folder}/.git"):
            folder = posixpath.dirname(folder)
            yield folder

    def writes_outputs(self, words: list[str]) -> None:
        """Note the paths that follow options such as `--output`, where no entry says more."""
        for before, word in pairwise(["", *words]):
            option, _, attached = word.partition("=")
            if _OUTPUT_OPTION.fullmatch(option) and attached:
                self.touches(Kind.WRITE, attached)
            elif _OUTPUT_OPTION.fullmatch(before) and not word.startswith("-"):
                self.touches(Kind.WRITE, word)

    def enter(self, folder: str) -> None:
        """Change directory as a program does, following links before `..`."""
        self.scope = Scope(tuple(self.paths(folder)), self.scope.variables)

    def script(self, script: str) -> Outcome:
        """Run shell code in this shell."""
        if DOWNLOADED in script:
            self.runs_download()
        if is_exact(script):
            return self.shell.script(script, self.scope, self.stdin, self.part, beside=False)
        self.unknown("runs a script that is only known when it runs")
        # What can be seen of it may still be gated.
        guess = script.translate(
            dict.fromkeys(map(ord, UNKNOWN + TOKEN + FOUND + DOWNLOADED), "$_")
        )
        return self.shell.script(guess, self.scope, self.stdin, self.part, beside=False)

    def subshell(self, script: str, dialect: Dialect = Dialect.BASH) -> None:
        """Run shell code in a new shell, which does not have this one's variables."""
        with self.shell.reading(dialect):
            scope = Scope(self.scope.directories, {})
            Call(self.shell, self.part, scope, self.stdin).script(script)

    def command(self, argv: list[str]) -> Outcome:
        return self.shell.command(argv, self.scope, self.stdin, self.part)

    def runs_download(self) -> None:
        self.does(Kind.DANGER, "runs code straight from the network")

    def runs_file(self, word: str) -> None:
        if DOWNLOADED in word or re.match("https?://", word) or self.was_downloaded(word):
            self.runs_download()
        self.touches(Kind.RUN, word, f"runs {quoted(word)}")
        self.touches(Kind.MENTION, word)
        if why := danger_in(posixpath.basename(word)):
            self.does(Kind.DANGER, why, word)

    def downloads_to(self, word: str) -> None:
        self.shell.downloads.update(map(_in_any_case, self.paths(word)))

    def was_downloaded(self, word: str) -> bool:
        return not self.shell.downloads.isdisjoint(map(_in_any_case, self.paths(word)))

    def has_changed(self, path: str) -> bool:
        """Whether any part so far changes a file."""
        return any(
            each.kind in CHANGES and _in_any_case(each.path) == _in_any_case(path)
            for part in self.shell.parts
            for each in part.operations
        )

    def reads_variable(self, name: str, *, beside: bool) -> None:
        if is_secret_variable(name):
            self.does(Kind.SECRET, f"uses the secret variable {name}", name, beside=beside)
        elif not variables.is_printable(name):
            self.unknown(f"uses ${name}, whose value is not known", beside=beside)

    def exports(self, name: str, value: str) -> None:
        if self.shell.dialect is Dialect.ZSH and variables.steers_zsh(name, value):
            self.differs(f"the variable {name}")
        if variables.is_harmless(name, value) or variables.is_build_mode(name, self.part.text):
            return
        if name == "PYTHONPATH":
            for folder in value.split(":"):
                self.touches(Kind.TASK, folder or ".", "loads Python code", beside=True)
            return
        if why := danger_on_stage(value, self.part.text):
            self.does(Kind.DANGER, why, name, value)
        if variables.names_a_command(name):
            self.subshell(value)
        self.does(Kind.UNKNOWN, f"sets {name}, which may change what runs", name, beside=True)

    def unchanged(self, output: str = UNKNOWN) -> Outcome:
        return Outcome(self.scope, self.scope, output)


def _in_any_case(path: str) -> str:
    return posixpath.normpath(path).lower()


def quoted(word: str) -> str:
    return f"`{elide(shown(word), 200)}`"
