"""What a command's redirects read and write."""

import re

from tree_sitter import Node

from jevtui.shell.call import Call
from jevtui.shell.dialects import Dialect
from jevtui.shell.expansion import expand, expand_text, expand_value
from jevtui.shell.operations import Kind
from jevtui.shell.syntax import Misread, heredoc_body, require_separate, text_of
from jevtui.shell.words import DOWNLOADED, UNKNOWN

_START = re.compile(rb"\d*[<>]|&>")
# Elsewhere `10>f` has the argument 10. To zsh `<1-9>` is a pattern, `>&p` a coprocess and `>&-x`
# the file `-x`.
_ONLY_IN_BASH = re.compile(rb"\d\d|\d*<\d*-\d*>|\d*[<>]&(?:\s*p\b|-[^\s;&|)])")
_KINDS = {
    "<": Kind.READ,
    "<&": Kind.READ,
    ">>": Kind.EDIT,
    "&>>": Kind.EDIT,
    ">": Kind.WRITE,
    ">|": Kind.WRITE,
    ">&": Kind.WRITE,
    "&>": Kind.WRITE,
}


class Redirects:
    """Applies redirects to a call, and remembers what they leave for its command."""

    def __init__(self, call: Call, source: bytes, *, is_piped: bool) -> None:
        self._call, self._source = call, source
        self._has_input = is_piped
        # The grammar takes the `b` of `echo a > file b` for a second destination.
        self.arguments: list[Node] = []
        self.output_files: list[str] = []
        self.diverts_output = False
        self.may_fail = False

    def apply(self, node: Node) -> None:
        # The grammar takes the word in `-2>file` for part of the operator.
        if not _START.match(self._source, node.start_byte):
            raise Misread
        dialect = self._call.shell.dialect
        if dialect is not Dialect.BASH and _ONLY_IN_BASH.match(self._source, node.start_byte):
            self._call.differs("a redirect")
        if node.type == "file_redirect":
            self._file(node)
            return
        if node.type == "herestring_redirect":
            text = expand_value(self._call, text_of(node.children[-1])) + "\n"
        else:
            text, expands = heredoc_body(node, self._source)
            text = expand_text(self._call, text) if expands else text
            arguments, redirects = map(node.children_by_field_name, ("argument", "redirect"))
            start = [child for child in node.children if child.type == "heredoc_start"]
            require_separate(start + arguments + redirects, self._source)
            self.arguments += arguments
            for inner in redirects:
                self.apply(inner)
        self._feed(UNKNOWN if node.child_by_field_name("descriptor") else text)

    def _feed(self, text: str) -> None:
        """zsh joins all of a command's inputs, where bash keeps the last."""
        call = self._call
        if call.shell.dialect is Dialect.ZSH and self._has_input:
            text = DOWNLOADED if DOWNLOADED in call.stdin + text else call.stdin + text + UNKNOWN
        call.stdin, self._has_input = text, True

    def _file(self, node: Node) -> None:
        operator = next(child.type for child in node.children if not child.is_named)
        descriptor = node.child_by_field_name("descriptor")
        destinations = node.children_by_field_name("destination")
        require_separate(destinations, self._source)
        is_output = not operator.startswith("<") and (not descriptor or text_of(descriptor) == "1")
        self.diverts_output |= is_output
        if operator.endswith("-"):
            self.arguments += destinations
            return
        if operator not in _KINDS or not destinations:
            raise Misread
        dialect, target = self._call.shell.dialect, text_of(destinations[0])
        if dialect is Dialect.POSIX and operator.startswith("&"):
            # To dash this sends the command to the background, and what follows is another.
            self._call.differs(f"`{operator}`")
        if dialect is Dialect.ZSH and ">" in operator and target.startswith("!"):
            # `>!` overwrites the file that follows.
            self._call.differs(f"`{operator}!`")
            if target == "!" and destinations[1:]:
                del destinations[0]
            target = text_of(destinations[0]).removeprefix("!")
        self.arguments += destinations[1:]
        for word in expand(self._call, target):
            self.may_fail |= word not in ("/dev/null", "1", "2")
            if operator.startswith("<"):
                self._feed(DOWNLOADED if DOWNLOADED in word else UNKNOWN)
            if operator.endswith("&") and (word.isdigit() or word == "-"):
                continue
            if word.startswith(("/dev/tcp/", "/dev/udp/")):
                self._call.does(Kind.DANGER, "opens a raw network connection", beside=True)
            else:
                self._call.touches(_KINDS[operator], word, beside=True)
                if is_output:
                    self.output_files.append(word)
