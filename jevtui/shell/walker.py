"""Follows a command line's structure: lists, pipelines, branches, loops and nested scripts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby

from tree_sitter import Node

from jevtui.shell import limits
from jevtui.shell.builtins import assign
from jevtui.shell.call import Call
from jevtui.shell.effects import Effect, Kind, Part
from jevtui.shell.expansion import check_arithmetic, expand, expand_text, expand_value
from jevtui.shell.invocation import invoke
from jevtui.shell.limits import Budget, OverLimit
from jevtui.shell.redirects import Redirects
from jevtui.shell.scope import Outcome, Scope, Surroundings, either
from jevtui.shell.syntax import REDIRECTS, Link, Misread, links_of, parse, require_separate, text_of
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
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL | re.ASCII)
_NUMERIC_TEST = re.compile(r"(?<!\S)(\S++)\s++-(?:eq|ne|lt|le|gt|ge)\s+(\S+)|-[vR]\s+(\S+)")
# How a script that does not parse is cut up, coarsely first, to look for gated commands in it.
_SALVAGE_CUTS = (r"\n", r"[;&|]+", r"[$<>]?\(|[)`{}]|<<-?\S*")


def analyse(command: str, directory: str, surroundings: Surroundings) -> list[Part]:
    """Every part of the command line that could run, with its effects."""
    walker = _Walker(surroundings)
    size = len(command.encode(errors="replace"))
    try:
        if size > limits.MAX_COMMAND_BYTES:
            raise OverLimit(f"is longer than {limits.MAX_COMMAND_BYTES:,} bytes")
        walker.walk(command, Scope((directory,), {}), UNKNOWN)
    except OverLimit as excess:
        effect = Effect(Kind.LIMIT, why=f"{excess}, which is too much to analyse", beside=True)
        walker.parts.append(Part(command, (0, size), effects=[effect]))
    return [part for part in walker.parts if part.argv or part.effects]


class _Walker:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.budget = Budget()
        self.parts: list[Part] = []
        self.downloads: set[str] = set()
        self._source = b""
        self._parent: Part | None = None
        self._span: tuple[int, int] | None = None
        self._depth = 0
        # Where `break` and `continue` left the innermost loop.
        self._jumped: Scope | None = None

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
        part = self._add(Part(shown(" ".join(argv)), parent.span, parent))
        with self._nested():
            return invoke(Call(self, part, scope, stdin), argv)

    def walk(self, script: str, scope: Scope, stdin: str) -> Outcome:
        try:
            return self._parsed(script, scope, stdin)
        except Misread:
            pass
        outer_span = self._span
        self._span = outer_span or (0, len(script.encode(errors="replace")))
        doubt = Effect(Kind.UNPARSED, why="cannot be parsed with certainty", beside=True)
        self._add(Part(script, self._span, self._parent, effects=[doubt]))
        printable = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]|\\\n", "", script)
        # The grammar lacks `<>`, which opens a file for writing too.
        scope = self._salvage(printable.replace("<>", ">>"), scope, _SALVAGE_CUTS)
        self._span = outer_span
        return Outcome(scope, scope)

    def _parsed(self, script: str, scope: Scope, stdin: str) -> Outcome:
        root = parse(script, self.budget)
        outer, self._source = self._source, script.encode()
        try:
            return self._sequence(root.children, scope, stdin)
        finally:
            self._source = outer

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

    def _call(self, nodes: list[Node], scope: Scope, stdin: str) -> Call:
        start = nodes[0].start_byte
        span = self._span or (start, nodes[-1].end_byte)
        text = self._source[start : nodes[0].end_byte].decode()
        return Call(self, self._add(Part(text, span, self._parent)), scope, stdin)

    def _sequence(self, nodes: list[Node], scope: Scope, stdin: str) -> Outcome:
        pipelines: list[list[Link]] = []
        for link in links_of(nodes, self._source):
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
                    outcome = step = self._pipeline(pipeline, list_start, stdin)
                outputs.append(step.output)
        output = outputs[0] if len(outputs) == 1 else _blend(outputs)
        return Outcome(outcome.succeeded, outcome.failed, output)

    def _pipeline(self, links: list[Link], scope: Scope, stdin: str) -> Outcome:
        for link in links:
            outcome = self._link(link, scope, stdin)
            stdin = outcome.output if DOWNLOADED not in stdin else DOWNLOADED
        if len(links) == 1 and not links[0].negated:
            return Outcome(outcome.succeeded, outcome.failed, stdin)
        # Bash runs every stage in a subshell; zsh runs the last in this one.
        after = either(scope, outcome.after)
        return Outcome(after, after, stdin)

    def _link(self, link: Link, scope: Scope, stdin: str) -> Outcome:
        node = link.node
        if node is None and not link.redirects:
            return Outcome(scope, scope, "")
        is_simple = node is None or node.type in _SIMPLE
        if node and not is_simple and not link.redirects:
            return self._compound(node, scope, stdin)
        own = [node] if node and is_simple else []
        call = self._call(own + link.redirects, scope, stdin)
        children = (
            [] if not own else own if own[0].type == "variable_assignment" else own[0].children
        )
        require_separate(children, self._source)
        redirects = Redirects(call, self._source)
        for redirect in [child for child in children if child.type in REDIRECTS] + link.redirects:
            redirects.apply(redirect)
        if node and not is_simple:
            if redirects.arguments:
                raise Misread
            outcome = self._compound(node, scope, call.stdin)
        else:
            words = [child for child in children if child.type not in REDIRECTS]
            outcome = self._simple(call, words + redirects.arguments)
        if DOWNLOADED in outcome.output + call.stdin:
            for file in redirects.output_files:
                call.downloads_to(file)
        # A redirect that fails keeps its command from running.
        failed = either(outcome.failed, scope) if redirects.may_fail else outcome.failed
        output = UNKNOWN if redirects.diverts_output else outcome.output
        return Outcome(outcome.succeeded, failed, output)

    def _simple(self, call: Call, nodes: list[Node]) -> Outcome:
        assignments: list[tuple[str, str]] = []
        argv: list[str] = []
        typed: list[str] = []
        scope = call.scope
        for node in nodes:
            text = text_of(node)
            if node.type == "subshell":
                self._compound(node, scope, call.stdin)
            elif node.type == "variable_assignment":
                name, value = self._assignment(call, text)
                if typed:
                    argv.append(f"{name}={value}")
                    typed.append(text)
                else:
                    assignments.append((name, value))
                    call.part.prefix += f"{text} "
                    call.scope = call.scope.assign(name, value)
            else:
                # A prefix reaches the command, but not the expansion of its own words.
                call.scope = scope
                argv += expand(call, text)
                typed.append(text)
        call.scope = scope
        if not argv:
            call.part.prefix = ""
            for name, value in assignments:
                assign(call, name, value)
            return call.unchanged("" if assignments else UNKNOWN)
        call.part.text = " ".join(typed)
        for name, value in assignments:
            call.exports(name, value)
        if argv[0] in ("break", "continue"):
            self._jumped = either(self._jumped, scope)
        return invoke(call, argv)

    def _assignment(self, call: Call, text: str) -> tuple[str, str]:
        if not (match := _ASSIGNMENT.fullmatch(text)):
            raise Misread
        name, appends, value = match.groups()
        if value.startswith("("):
            expand_text(call, value)
            call.unknown("uses an array", beside=True)
            return name, UNKNOWN
        before = expand_value(call, f"${name}") if appends else ""
        return name, before + expand_value(call, value)

    def _compound(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        children = node.children
        match node.type, children[0].type:
            case "subshell", _:
                return Outcome(scope, scope, self._sequence(children, scope, stdin).output)
            case "compound_statement", "{":
                return self._sequence(children, scope, stdin)
            case "test_command", "[":
                # `[` is an ordinary command, in which `>` redirects; the grammar thinks otherwise.
                part = self._call([node], scope, stdin).part
                return self.script(f"test {part.text[1:-1]}", scope, stdin, part, beside=True)
            case "test_command", "[[":
                return self._conditional(self._call([node], scope, stdin))
            case _, "((":
                call = self._call([node], scope, stdin)
                check_arithmetic(call, call.part.text[2:-2])
                return call.unchanged()
            case "if_statement", _:
                return self._if(children, scope, stdin)
            case "case_statement", _:
                return self._case(node, scope, stdin)
            case (("for_statement" | "while_statement" | "c_style_for_statement"), _):
                return self._loop(node, scope, stdin)
            case "function_definition", _:
                return self._function(node, scope)
        raise Misread

    def _conditional(self, call: Call) -> Outcome:
        expression = expand_text(call, call.part.text[2:-2])
        if re.search(r"[<>]\(", expression):
            raise Misread
        for operands in _NUMERIC_TEST.findall(call.part.text):
            check_arithmetic(call, " ".join(operands).replace('"', ""))
        return call.unchanged("")

    def _if(self, children: list[Node], scope: Scope, stdin: str) -> Outcome:
        flat: list[Node] = []
        for child in children:
            flat += child.children if child.type in ("elif_clause", "else_clause") else [child]
        keywords = ("if", "then", "elif", "else", "fi")
        after: Scope | None = None
        untaken: Scope | None = scope
        condition, keyword = Outcome(scope, scope), "if"
        for is_keyword, group in groupby(flat, lambda child: child.type in keywords):
            nodes = list(group)
            if is_keyword:
                keyword = nodes[-1].type
            elif keyword == "then":
                branch = self._sequence(nodes, condition.succeeded or scope, stdin)
                after = either(after, branch.after)
            elif keyword == "else":
                after = either(after, self._sequence(nodes, untaken or scope, stdin).after)
                untaken = None
            else:
                condition = self._sequence(nodes, untaken or scope, stdin)
                untaken = condition.failed or untaken
        after = either(after, untaken)
        return Outcome(after, after)

    def _case(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        call = self._call([node], scope, stdin)
        for value in node.children_by_field_name("value"):
            expand_value(call, text_of(value))
        for item in (child for child in node.children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            for pattern in patterns:
                expand_value(call, text_of(pattern))
            body = [child for child in item.children if child.start_byte >= patterns[-1].end_byte]
            # An item may fall through to the next, so each starts from all that came before.
            scope = either(scope, self._sequence(body, scope, stdin).after) or scope
        return Outcome(scope, scope)

    def _loop(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        call = self._call([node], scope, stdin)
        body = node.children[-1].children
        variable = node.child_by_field_name("variable")
        values = [UNKNOWN]
        if variable:
            words = node.children_by_field_name("value")
            require_separate(words, self._source)
            values = [value for word in words for value in expand(call, text_of(word))] or values
        elif node.type == "while_statement":
            body = node.children_by_field_name("condition") + body
        else:
            expand_text(call, self._source[node.start_byte : node.children[-1].start_byte].decode())
            call.unknown("uses arithmetic that cannot be followed", beside=True)
        outer_jump, self._jumped = self._jumped, None
        for value in dict.fromkeys(values):
            # The body may run any number of times: walk it until that teaches nothing new.
            for _ in range(limits.MAX_NESTING):
                call.scope = scope
                if variable:
                    assign(call, text_of(variable), value)
                after = either(self._sequence(body, call.scope, stdin).after, self._jumped)
                before, scope = scope, either(scope, after) or scope
                if scope == before:
                    break
        self._jumped = either(outer_jump, self._jumped)
        return Outcome(scope, scope)

    def _function(self, node: Node, scope: Scope) -> Outcome:
        call = self._call([node], scope, UNKNOWN)
        name = text_of(node.child_by_field_name("name") or node)
        call.unknown(f"defines the function {name}", beside=True)
        first = len(self.parts)
        body = node.child_by_field_name("body")
        redirects = node.children_by_field_name("redirect")
        inside = self._link(Link(";", body, False, redirects), scope, UNKNOWN)
        if sum(part.argv[:1] == [name] for part in self.parts[first:]) > 1:
            call.does(Kind.DANGER, "defines a function that multiplies itself", beside=True)
        after = either(scope, inside.after)
        return Outcome(after, after)


def _blend(outputs: list[str]) -> str:
    return DOWNLOADED if any(DOWNLOADED in output for output in outputs) else UNKNOWN
