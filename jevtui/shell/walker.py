"""Follows a command line's structure: lists, pipelines, redirects and nested scripts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tree_sitter import Node

from jevtui.shell import limits
from jevtui.shell.call import Call
from jevtui.shell.compound import Compounds
from jevtui.shell.dialects import Dialect, dialect_under_opencode, means_the_same_everywhere
from jevtui.shell.invocation import invoke
from jevtui.shell.limits import Budget, OverLimit
from jevtui.shell.operations import Kind, Operation, Part
from jevtui.shell.redirects import Redirects
from jevtui.shell.scope import Outcome, Scope, Surroundings, either
from jevtui.shell.simple import run_simple
from jevtui.shell.syntax import (
    REDIRECTS,
    Link,
    Misread,
    dropped_words,
    links_of,
    parse,
    require_separate,
    word_of,
)
from jevtui.shell.words import DOWNLOADED, UNKNOWN, shown

_SIMPLE = frozenset(
    {
        "command",
        "declaration_command",
        "unset_command",
        "variable_assignment",
        "variable_assignments",
    }
)
# How a script that does not parse is cut up, coarsely first, to look for gated commands in it.
_SALVAGE_CUTS = (r"\n", r"[;&|]+", r"[$<>]?\(|[)`{}]|<<-?\S*")


def analyse(command: str, directory: str, surroundings: Surroundings) -> list[Part]:
    """Every part of the command line that could run, with its operations."""
    walker = _Walker(surroundings)
    size = len(command.encode(errors="replace"))
    try:
        if size > limits.MAX_COMMAND_BYTES:
            raise OverLimit(f"is longer than {limits.MAX_COMMAND_BYTES:,} bytes")
        walker.walk(command, Scope((directory,), {}), UNKNOWN)
    except OverLimit as excess:
        operation = Operation(
            Kind.LIMIT, why=f"{excess}, which is too much to analyse", beside=True
        )
        walker.parts.append(Part(command, (0, size), operations=[operation]))
    return [part for part in walker.parts if part.argv or part.operations]


class _Walker:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.dialect = dialect_under_opencode(surroundings.shell)
        self.budget = Budget()
        self.parts: list[Part] = []
        self.downloads: set[str] = set()
        self.source = b""
        self._parent: Part | None = None
        self._span: tuple[int, int] | None = None
        self._depth = 0
        self._compounds = Compounds(self)

    def script(
        self, script: str, scope: Scope, stdin: str, within: Part, *, beside: bool
    ) -> Outcome:
        outer = self._parent, self._span
        self._parent, self._span = (within.parent if beside else within), within.span
        try:
            return self.walk(script, scope, stdin)
        finally:
            self._parent, self._span = outer

    def command(self, argv: list[str], scope: Scope, stdin: str, parent: Part) -> Outcome:
        self.budget.spend(words=len(argv))
        for word in argv:
            self.budget.spend_on_pattern(word)
        part = self._add(
            Part(shown(" ".join(argv)), parent.span, parent, directories=scope.directories)
        )
        with self._nested():
            return invoke(Call(self, part, scope, stdin), argv)

    @contextmanager
    def reading(self, dialect: Dialect) -> Iterator[None]:
        outer, self.dialect = self.dialect, dialect
        try:
            yield
        finally:
            self.dialect = outer

    def walk(self, script: str, scope: Scope, stdin: str) -> Outcome:
        if self.dialect is Dialect.OTHER and not means_the_same_everywhere(script):
            span = self._span or (0, len(script.encode(errors="replace")))
            call = Call(self, self._add(Part(script, span, self._parent)), scope, stdin)
            call.unknown("is for a shell that jevtui does not read", beside=True)
        try:
            return self._parsed(script, scope, stdin)
        except Misread:
            pass
        outer_span = self._span
        self._span = outer_span or (0, len(script.encode(errors="replace")))
        doubt = Operation(Kind.UNPARSED, why="cannot be parsed with certainty", beside=True)
        self._add(
            Part(
                script, self._span, self._parent, operations=[doubt], directories=scope.directories
            )
        )
        printable = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]|\\\n", "", script)
        # The grammar lacks `<>`, which opens a file for writing too, and some of zsh's operators.
        printable = re.sub(r"<>|>>&?[|!]|>>&|>&[|!]", ">>", printable)
        scope = self._salvage(printable, scope, _SALVAGE_CUTS)
        self._span = outer_span
        return Outcome(scope, scope)

    def _parsed(self, script: str, scope: Scope, stdin: str) -> Outcome:
        root, source = parse(script, self.budget)
        outer, self.source = self.source, source
        try:
            return self.sequence(root.children, scope, stdin)
        finally:
            self.source = outer

    def _salvage(self, script: str, scope: Scope, cuts: tuple[str, ...]) -> Scope:
        if not cuts:
            with suppress(Misread):
                self._parsed(re.sub(r"""['"\\]""", "", script), scope, UNKNOWN)
            return scope
        for piece in filter(str.strip, re.split(cuts[0], script)):
            try:
                scope = self._parsed(piece, scope, UNKNOWN).after or scope
            except Misread:
                scope = self._salvage(piece, scope, cuts[1:])
        return scope

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth >= limits.MAX_NESTING:
            raise OverLimit(f"nests deeper than {limits.MAX_NESTING} levels")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _add(self, part: Part) -> Part:
        if len(self.parts) >= limits.MAX_PARTS:
            raise OverLimit(f"has more than {limits.MAX_PARTS:,} parts")
        self.parts.append(part)
        return part

    def call(self, nodes: list[Node], scope: Scope, stdin: str) -> Call:
        start = nodes[0].start_byte
        span = self._span or (start, nodes[-1].end_byte)
        text = self.source[start : nodes[0].end_byte].decode()
        part = self._add(Part(text, span, self._parent, directories=scope.directories))
        return Call(self, part, scope, stdin)

    def sequence(self, nodes: list[Node], scope: Scope, stdin: str) -> Outcome:
        pipelines: list[list[Link]] = []
        for link in links_of(nodes, self.source):
            if link.operator in ("|", "|&") and pipelines:
                pipelines[-1].append(link)
            else:
                pipelines.append([link])
        outcome, list_start, outputs = Outcome(scope, None), scope, []
        with self._nested():
            for pipeline in pipelines:
                operator = pipeline[0].operator
                if operator == "&&":
                    step = self._pipeline(pipeline, outcome.succeeded or list_start, stdin)
                    outcome = Outcome(step.succeeded, either(outcome.failed, step.failed))
                elif operator == "||":
                    step = self._pipeline(pipeline, outcome.failed or outcome.after or scope, stdin)
                    outcome = Outcome(either(outcome.succeeded, step.succeeded), step.failed)
                else:
                    # A list that was sent to the background ran in a shell of its own.
                    list_start = list_start if operator == "&" else outcome.after or list_start
                    if operator == "&":
                        self._mark_background()
                    outcome = step = self._pipeline(pipeline, list_start, stdin)
                outputs.append(step.output)
        output = outputs[0] if len(outputs) == 1 else _blend(outputs)
        return Outcome(outcome.succeeded, outcome.failed, output)

    def _mark_background(self) -> None:
        # The last part is in the list that `&` ends, and `beside` keeps its rules as they are.
        for part in self.parts[-1:]:
            part.operations.append(
                Operation(Kind.BACKGROUND, why="runs in the background", beside=True)
            )

    def _pipeline(self, links: list[Link], scope: Scope, stdin: str) -> Outcome:
        for link in links:
            outcome = self.link(link, scope, stdin)
            stdin = outcome.output if DOWNLOADED not in stdin else DOWNLOADED
        if len(links) == 1 and not links[0].negated:
            return Outcome(outcome.succeeded, outcome.failed, stdin)
        # Bash runs every stage in a subshell; zsh runs the last in this one.
        after = either(scope, outcome.after)
        return Outcome(after, after, stdin)

    def link(self, link: Link, scope: Scope, stdin: str) -> Outcome:
        node = link.node
        if node is None and not link.redirects:
            return Outcome(scope, scope, "")
        is_simple = node is None or node.type in _SIMPLE
        if node and not is_simple and not link.redirects:
            return self._compounds.walk(node, scope, stdin)
        own = [node] if node and is_simple else []
        call = self.call(own + link.redirects, scope, stdin)
        children = (
            [] if not own else own if own[0].type == "variable_assignment" else own[0].children
        )
        require_separate(children, self.source)
        redirects = Redirects(call, self.source, is_piped=link.operator in ("|", "|&"))
        for redirect in [child for child in children if child.type in REDIRECTS] + link.redirects:
            redirects.apply(redirect)
        if node and not is_simple:
            if redirects.arguments:
                raise Misread
            outcome = self._compounds.walk(node, scope, call.stdin)
        else:
            words = [word_of(child) for child in children if child.type not in REDIRECTS]
            words += dropped_words(own + link.redirects, self.source)
            outcome = run_simple(call, words + list(map(word_of, redirects.arguments)))
            if call.part.argv[:1] in (["break"], ["continue"]):
                self._compounds.jump(scope)
        if DOWNLOADED in outcome.output + call.stdin:
            for file in redirects.output_files:
                call.downloads_to(file)
        # A redirect that fails keeps its command from running.
        failed = either(outcome.failed, scope) if redirects.may_fail else outcome.failed
        output = UNKNOWN if redirects.diverts_output else outcome.output
        return Outcome(outcome.succeeded, failed, output)


def _blend(outputs: list[str]) -> str:
    return DOWNLOADED if any(DOWNLOADED in output for output in outputs) else UNKNOWN
