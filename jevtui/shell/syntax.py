"""Parses with tree-sitter, and makes up for the places where its grammar differs from bash.

The tree is trusted for structure only. Where it may have seen something other than bash would,
`Misread` is raised, and the command is never allowed locally.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from jevtui.shell.limits import Budget

_BASH = Language(tree_sitter_bash.language())
_PARSER = Parser(_BASH)
_COMMANDS = Query(_BASH, "[(command) (file_redirect)] @command")
_LINE_ENDING = re.compile(rb"(?:[ \t]+(?:#.*)?)?\n")
_MOST_REPAIRS = 50
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")
_BLANKS = re.compile(rb"(?:\\\n)*[ \t](?:[ \t]|\\\n)*")
_DESCRIPTOR = re.compile(r"(?:^|\s|&-)(?:\d+|\{\w+\})$")
_LONE_DASH = re.compile(rb"[ \t]+-[ \t]+")
_PLAIN_SUBSTITUTION = re.compile(r"[^()'\"\\#<`{]*\)")
_OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_SEQUENCES = frozenset({"list", "pipeline", "negated_command", "redirected_statement"})
REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})


class Misread(Exception):
    pass


class Word(NamedTuple):
    kind: str
    text: str


@dataclass(slots=True)
class Link:
    """A command with its redirects, and the operator that joins it to the one before."""

    operator: str
    node: Node | None
    negated: bool
    redirects: list[Node] = field(default_factory=list)


def parse(script: str, budget: Budget) -> tuple[Node, bytes]:
    """The tree and its source, which has `;` for each line break that the grammar misses."""
    if _CONTROL.search(script):
        raise Misread
    source = script.encode()
    for _ in range(_MOST_REPAIRS):
        budget.spend(len(source))
        root = _PARSER.parse(source).root_node
        if not (ending := _first_missed_ending(root, source)):
            break
        source = source[: ending.start()] + b";".ljust(len(ending[0])) + source[ending.end() :]
    if root.has_error:
        raise Misread
    return root, source


def _first_missed_ending(root: Node, source: bytes) -> re.Match[bytes] | None:
    """After a pipeline of three, the grammar may take the next lines for more arguments."""
    if b"\n" not in source or source.count(b"|") < 2:
        return None
    endings = (
        _LINE_ENDING.match(source, word.end_byte)
        for command in QueryCursor(_COMMANDS).captures(root).get("command", [])
        if command.start_point.row != command.end_point.row
        for word in command.children[:-1]
        if word.type != "comment"
    )
    first = min(filter(None, endings), key=re.Match.start, default=None)
    # After `<<END`, the line break also starts the document.
    line = first and source[source.rfind(b"\n", 0, first.start()) + 1 : first.start()]
    return None if line and b"<<" in line else first


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def word_of(node: Node) -> Word:
    return Word(node.type, text_of(node))


def links_of(nodes: Iterable[Node], source: bytes) -> list[Link]:
    """Statements as a flat chain.

    The grammar hangs a redirect on a whole list, and what follows a here-document inside it, so
    its nesting of lists and pipelines is dropped, for the walker to group them as bash does.
    """
    links: list[Link] = []
    operator, negated = ";", False
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in _OPERATORS:
            operator = kind
        elif kind == "!":
            negated = True
        elif kind == "comment":
            # After an escaped blank or line break, `#` is in the middle of a word.
            before = source[max(node.start_byte - 2, 0) : node.start_byte]
            if before[-1:] not in b" \t\n;" or before.startswith(b"\\"):
                raise Misread
        elif kind in REDIRECTS:
            parent = node.parent
            if not (parent and parent.child_by_field_name("body")) and not (
                node.prev_sibling and node.prev_sibling.type in REDIRECTS
            ):
                links.append(Link(operator, None, negated))
                operator, negated = ";", False
            links[-1].redirects.append(node)
            pending += heredoc_tail(node)[::-1]
        elif kind in _SEQUENCES:
            pending += node.children[::-1]
        elif node.is_named:
            links.append(Link(operator, node, negated))
            operator, negated = ";", False
    if operator == "&":
        links.append(Link(operator, None, negated))
    return links


def heredoc_tail(redirect: Node) -> list[Node]:
    """What stands after `<<END` on its line, apart from words and redirects."""
    if redirect.type != "heredoc_redirect":
        return []
    return [
        child
        for index, child in enumerate(redirect.children)
        if child.type == "pipeline" or redirect.field_name_for_child(index) in ("operator", "right")
    ]


def heredoc_body(redirect: Node, source: bytes) -> tuple[str, bool]:
    """A here-document's text, and whether the shell expands it."""
    pieces = {child.type: child for child in redirect.children}
    if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= pieces.keys():
        raise Misread
    opening = text_of(pieces["heredoc_start"])
    delimiter = re.sub(r"""['"\\]""", "", opening)
    last_on_line = pieces["heredoc_body"].prev_sibling or redirect
    start = source.find(b"\n", last_on_line.end_byte) + 1
    end = source.find(b"\n", pieces["heredoc_end"].start_byte)
    text = source[start : end if end >= 0 else None].decode()
    expands = opening == delimiter
    if expands:
        text = re.sub(r"(\\\\)|\\\n", r"\1", text)
    lines = [line.lstrip("\t") if "<<-" in pieces else line for line in text.split("\n")]
    if (
        not re.fullmatch(r"[\w.!-]+", delimiter)
        or source[pieces["heredoc_start"].end_byte] not in b" \t\n<>|&;"
        or delimiter in lines[:-1]
        or lines[-1] != delimiter
    ):
        raise Misread
    return "".join(f"{line}\n" for line in lines[:-1]), expands


def require_separate(nodes: list[Node], source: bytes) -> None:
    """The grammar splits a word at an escaped blank, and takes the `0` of `0<file` for a word."""
    for before, after in pairwise(nodes):
        gap = source[before.end_byte : after.start_byte]
        if gap:
            is_apart = gap == b" " or bool(_BLANKS.fullmatch(gap))
        else:
            is_apart = after.type in REDIRECTS and not _DESCRIPTOR.search(text_of(before))
        if not is_apart:
            raise Misread


def dropped_words(nodes: list[Node], source: bytes) -> list[Word]:
    """The grammar loses the `-` of `cat - <<END`. The nodes are a command and its redirects."""
    if len(nodes) > 1 and nodes[0].type not in REDIRECTS:
        gap = source[nodes[0].end_byte : nodes[1].start_byte]
        if _LONE_DASH.fullmatch(gap):
            require_separate(nodes[1:], source)
            return [Word("word", "-")]
    require_separate(nodes, source)
    return []


def substitution_end(text: str, start: int, budget: Budget) -> int:
    """The index of the `)` that closes a substitution whose script begins at `start`."""
    if plain := _PLAIN_SUBSTITUTION.match(text, start):
        return plain.end() - 1
    end = start - 1
    while (end := text.find(")", end + 1)) >= 0:
        try:
            parse(f": $( {text[start : end + 1]}", budget)
        except Misread:
            continue
        return end
    raise Misread
