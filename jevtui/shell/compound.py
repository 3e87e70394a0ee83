"""Groups, tests, branches, loops and functions: which of their statements may run, and when."""

import re
from itertools import groupby
from typing import Protocol

from tree_sitter import Node

from jevtui.shell import limits
from jevtui.shell.builtins import assign
from jevtui.shell.call import Call, Shell
from jevtui.shell.dialects import Dialect
from jevtui.shell.evaluation import hiding_values
from jevtui.shell.expansion import check_arithmetic, expand, expand_text, expand_value
from jevtui.shell.operations import Kind
from jevtui.shell.scope import Outcome, Scope, either
from jevtui.shell.syntax import Link, Misread, require_separate, text_of
from jevtui.shell.words import UNKNOWN

_NUMERIC_TEST = re.compile(r"(?<!\S)(\S++)\s++-(?:eq|ne|lt|le|gt|ge)\s+(\S+)|-[vR]\s+(\S+)")
_TERMINAL_TEST = re.compile(r"-t\s+(?!\d+\s)|\(#")
_NOT_IN_DASH = frozenset({"[[", "((", "select"})


class Walker(Shell, Protocol):
    # The script that the nodes come from.
    source: bytes

    def call(self, nodes: list[Node], scope: Scope, stdin: str) -> Call: ...

    def link(self, link: Link, scope: Scope, stdin: str) -> Outcome: ...

    def sequence(self, nodes: list[Node], scope: Scope, stdin: str) -> Outcome: ...


class Compounds:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        # Where `break` and `continue` left the innermost loop.
        self._jumped: Scope | None = None

    def jump(self, scope: Scope) -> None:
        self._jumped = either(self._jumped, scope)

    def walk(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        children = node.children
        if self._walker.dialect is Dialect.POSIX and children[0].type in _NOT_IN_DASH:
            self._walker.call([node], scope, stdin).differs(f"`{children[0].type}`")
        match node.type, children[0].type:
            case "subshell", _:
                return Outcome(scope, scope, self._walker.sequence(children, scope, stdin).output)
            case "compound_statement", "{":
                return self._walker.sequence(children, scope, stdin)
            case "test_command", "[":
                # `[` is an ordinary command, in which `>` redirects; the grammar thinks otherwise.
                part = self._walker.call([node], scope, stdin).part
                script = f"test {hiding_values(self._walker, part.text[1:-1])}"
                return self._walker.script(script, scope, stdin, part, beside=True)
            case "test_command", "[[":
                return self._conditional(self._walker.call([node], scope, stdin))
            case _, "((":
                call = self._walker.call([node], scope, stdin)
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
        expression = expand_text(call, hiding_values(self._walker, call.part.text[2:-2]))
        if re.search(r"[<>]\(", expression):
            raise Misread
        if call.shell.dialect is Dialect.ZSH and _TERMINAL_TEST.search(call.part.text):
            call.differs("a test")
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
                branch = self._walker.sequence(nodes, condition.succeeded or scope, stdin)
                after = either(after, branch.after)
            elif keyword == "else":
                after = either(after, self._walker.sequence(nodes, untaken or scope, stdin).after)
                untaken = None
            else:
                condition = self._walker.sequence(nodes, untaken or scope, stdin)
                untaken = condition.failed or untaken
        after = either(after, untaken)
        return Outcome(after, after)

    def _case(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        call = self._walker.call([node], scope, stdin)
        for value in node.children_by_field_name("value"):
            expand_value(call, text_of(value))
        for item in (child for child in node.children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            for pattern in patterns:
                expand_value(call, text_of(pattern))
            body = [child for child in item.children if child.start_byte >= patterns[-1].end_byte]
            # An item may fall through to the next, so each starts from all that came before.
            scope = either(scope, self._walker.sequence(body, scope, stdin).after) or scope
        return Outcome(scope, scope)

    def _loop(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        call = self._walker.call([node], scope, stdin)
        body = node.children[-1].children
        variable = node.child_by_field_name("variable")
        values = [UNKNOWN]
        if variable:
            words = node.children_by_field_name("value")
            require_separate(words, self._walker.source)
            values = [value for word in words for value in expand(call, text_of(word))] or values
        elif node.type == "while_statement":
            body = node.children_by_field_name("condition") + body
        else:
            expand_text(
                call, self._walker.source[node.start_byte : node.children[-1].start_byte].decode()
            )
            call.unknown("uses arithmetic that cannot be followed", beside=True)
        outer_jump, self._jumped = self._jumped, None
        for value in dict.fromkeys(values):
            # The body may run any number of times: walk it until that teaches nothing new.
            for _ in range(limits.MAX_NESTING):
                call.scope = scope
                if variable:
                    assign(call, text_of(variable), value)
                after = either(self._walker.sequence(body, call.scope, stdin).after, self._jumped)
                before, scope = scope, either(scope, after) or scope
                if scope == before:
                    break
        self._jumped = either(outer_jump, self._jumped)
        return Outcome(scope, scope)

    def _function(self, node: Node, scope: Scope) -> Outcome:
        call = self._walker.call([node], scope, UNKNOWN)
        name = text_of(node.child_by_field_name("name") or node)
        call.unknown(f"defines the function {name}", beside=True)
        first = len(self._walker.parts)
        body = node.child_by_field_name("body")
        redirects = node.children_by_field_name("redirect")
        inside = self._walker.link(Link(";", body, False, redirects), scope, UNKNOWN)
        if sum(part.argv[:1] == [name] for part in self._walker.parts[first:]) > 1:
            call.does(Kind.DANGER, "defines a function that multiplies itself", beside=True)
        after = either(scope, inside.after)
        return Outcome(after, after)
