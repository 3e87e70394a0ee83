"""`find`, whose arguments are an expression and not options."""

import re

from jevtui.shell.call import Call, quoted
from jevtui.shell.effects import Kind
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


def interpret_find(call: Call, words: list[str]) -> Outcome:
    while words[:1] in (["-P"], ["-E"], ["-x"], ["-s"], ["-H"], ["-L"]):
        if words[0] in ("-H", "-L"):
            call.unknown("follows links, which may lead anywhere")
        words = words[1:]
    count = next((i for i, word in enumerate(words) if word[:1] in tuple("-(!")), len(words))
    roots, expression = words[:count] or ["."], words[count:]
    for root in roots:
        call.touches(Kind.LIST, root)
    # Only in a plain chain of tests does `-name` bound what the actions get.
    is_chain = not {"-o", "-or", ",", "("} & set(expression)
    is_inverted = any(word in _NEGATIONS for word in expression)
    patterns = ["*"]
    prints_names = True
    position = 0
    while position < len(expression):
        word = expression[position]
        position += 1
        if _WITH_VALUE.fullmatch(word):
            value = "".join(expression[position : position + 1])
            is_negated = position > 1 and expression[position - 2] in _NEGATIONS
            is_pruned = "-prune" in expression[position + 1 : position + 2]
            if word in ("-name", "-iname", "-path", "-ipath") and not is_negated and not is_pruned:
                bounds = is_chain and word.endswith("name") and not is_opaque(value)
                patterns = [value] if bounds else [*patterns, value.rpartition("/")[2]]
            prints_names &= word != "-printf"
            position += 1
        elif word in _WRITES:
            call.touches(Kind.WRITE, "".join(expression[position : position + 1]))
            position += _WRITES[word]
        elif word == "-delete":
            # To delete what is empty loses no contents.
            is_empty = is_chain and "-empty" in expression[:position] and not is_inverted
            for name in _names(roots, patterns):
                call.touches(Kind.EDIT if is_empty else Kind.DELETE, name, recursive=not is_empty)
        elif word in _RUNS:
            end = _command_end(expression, position)
            # With `+` several names follow, and the second may be an output file.
            argv = expression[position:end] + ["{}"] * (expression[end : end + 1] == ["+"])
            _run(call, word, argv, _names(roots, patterns))
            position, prints_names = end + 1, False
        elif _BARE.fullmatch(word):
            prints_names &= word != "-ls"
            # What was printed before a test is not bounded by it.
            is_chain &= not word.startswith("-print")
        else:
            call.unknown(f"{quoted(word)} is an option of find that jevtui does not know")
    output = "".join(found_names(call, roots, pattern) for pattern in patterns)
    return call.unchanged(output if prints_names else UNKNOWN)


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
