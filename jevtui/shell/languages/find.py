"""`find`, whose arguments are an expression and not options."""

import re

from jevtui.shell.call import Call, quoted
from jevtui.shell.operations import Kind
from jevtui.shell.output import found_names
from jevtui.shell.scope import Outcome, Scope
from jevtui.shell.words import FOUND, UNKNOWN, is_opaque, with_found

_BARE = re.compile(
    r"-(?:print0?|prune|quit|empty|depth|xdev|mount|true|false|readable|writable|executable"
    r"|nouser|nogroup|daystart|noleaf|a|and|not|o|or|ls)|[!(),]"
)
_WITH_VALUE = re.compile(
    r"-(?:i?(?:name|path|wholename|regex|lname)|x?type|m(?:ax|in)depth|[acmB](?:time|min)|size|perm"
    r"|[ac]?newer(?:[aBcm][aBcmt])?|user|group|[ug]id|links|inum|samefile|regextype|fstype|printf)"
)
_WRITES = {"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2}
_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NEGATIONS = ("!", "-not")
_BRANCHES = frozenset({*_NEGATIONS, "-o", "-or", ","})


def interpret_find(call: Call, words: list[str]) -> Outcome:
    while words[:1] in (["-P"], ["-E"], ["-x"], ["-s"], ["-H"], ["-L"]):
        if words[0] in ("-H", "-L"):
            call.unknown("follows links, which may lead anywhere")
        words = words[1:]
    count = next((i for i, word in enumerate(words) if word[:1] in tuple("-(!")), len(words))
    roots, expression = words[:count] or ["."], words[count:]
    for root in roots:
        call.touches(Kind.LIST, root)
    bounds = _Bounds()
    printed: list[str] = []
    prints_names = True
    position = 0
    while position < len(expression):
        word = expression[position]
        is_negated = position > 0 and expression[position - 1] in _NEGATIONS
        position += 1
        if _WITH_VALUE.fullmatch(word):
            value = "".join(expression[position : position + 1])
            is_skipped = is_negated or expression[position + 1 : position + 3] == ["-prune", "-o"]
            if word in ("-name", "-iname", "-path", "-ipath") and not is_skipped:
                bounds.test(value, is_bound=word.endswith("name") and not is_opaque(value))
            prints_names &= word != "-printf"
            position += 1
        elif word in _WRITES:
            call.touches(Kind.WRITE, "".join(expression[position : position + 1]))
            position += _WRITES[word]
        elif word == "-delete":
            # To delete what is empty loses no contents.
            is_empty = "-empty" in expression[:position] and not _BRANCHES & set(expression)
            for name in _names(roots, bounds.patterns):
                call.touches(Kind.EDIT if is_empty else Kind.DELETE, name, recursive=not is_empty)
        elif word in _RUNS:
            end = _command_end(expression, position)
            # With `+` several names follow, and the second may be an output file.
            argv = expression[position:end]
            if expression[end : end + 1] == ["+"]:
                argv.append("{}")
            _run(call, word, argv, _names(roots, bounds.patterns))
            position, prints_names = end + 1, False
        elif _BARE.fullmatch(word):
            prints_names &= word != "-ls"
            if word.startswith("-print"):
                printed += bounds.patterns
            bounds.follow(word, is_negated=is_negated)
        else:
            call.unknown(f"{quoted(word)} is an option of find that jevtui does not know")
        call.shell.budget.spend(words=len(bounds.patterns) - 1)
    patterns = dict.fromkeys(printed or bounds.of_any_branch())
    output = "".join(found_names(call, roots, pattern) for pattern in patterns)
    return call.unchanged(output if prints_names else UNKNOWN)


class _Bounds:
    """The name patterns that a file may have matched, to have come this far in an expression."""

    def __init__(self) -> None:
        self.patterns = ["*"]
        # For each open group: the patterns at its start, those of its branches, and its negation.
        self._groups: list[tuple[list[str], list[str], bool]] = [(self.patterns, [], False)]

    def test(self, pattern: str, *, is_bound: bool) -> None:
        if is_bound and "*" in self.patterns:
            self.patterns = [pattern]
        else:
            # It narrows nothing that we can follow, but it may aim at a secret.
            self.patterns = [*self.patterns, pattern.rpartition("/")[2]]

    def follow(self, operator: str, *, is_negated: bool) -> None:
        start, branches, was_negated = self._groups[-1]
        if operator == "(":
            self._groups.append((self.patterns, [], is_negated))
        elif operator in ("-o", "-or", ","):
            branches += self.patterns
            self.patterns = start
        elif operator == ")" and len(self._groups) > 1:
            self.patterns = start if was_negated else self.of_any_branch()
            self._groups.pop()

    def of_any_branch(self) -> list[str]:
        return list(dict.fromkeys(self._groups[-1][1] + self.patterns))


def _names(roots: list[str], patterns: list[str]) -> list[str]:
    return [f"{root}/{FOUND}/{pattern}" for root in roots for pattern in patterns]


def _command_end(expression: list[str], start: int) -> int:
    for index in range(start, len(expression)):
        if expression[index] == ";" or expression[index - 1 : index + 1] == ["{}", "+"]:
            return index
    return len(expression)


def _run(call: Call, action: str, argv: list[str], names: list[str]) -> None:
    scope = call.scope
    if action.endswith("dir"):
        names = [path for name in names for path in call.paths(name)]
        scope = Scope((UNKNOWN,), scope.variables)
    for name in names if argv else []:
        call.shell.command(with_found(argv, "{}", name), scope, UNKNOWN, call.part)
