"""Sorts a command's arguments into options and operands, by its program's entry."""

import re
from dataclasses import dataclass, field

from jevtui.shell.operations import Kind
from jevtui.shell.table import Behaviour, Program
from jevtui.shell.words import FOUND, is_opaque

# From such an operand on, the arguments belong to another program.
_ENDS_OPTIONS = frozenset(
    {"command", "package", "each", "program", "environment", "words", "task-line"}
    | {"remote", "contained", "words-or-command", "linter"}
)
_VALUE_ENDS_OPTIONS = frozenset({"module", "code", "wrapped"})
_PAIRS = ("pair", "named-file")
_PATHS = ("list", "read", "edit", "project")
_GATES = (Kind.SECRET, Kind.DANGER, Kind.CATASTROPHE)
_COUNT = re.compile(r"[-+\d,]*|\W")
_SUFFIX = re.compile(r"[\w.~-]*")

# Its kind, its reason and the words that set it off.
Gate = tuple[Kind, str, list[str]]


@dataclass
class Arguments:
    # Each option as it is listed, with its role and value.
    options: list[tuple[str, str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    # Where `--` stood among the operands.
    separator: int | None = None
    subcommand: list[str] = field(default_factory=list)

    def value_of(self, *names: str) -> str | None:
        return next((value for name, _, value in self.options[::-1] if name in names), None)


def sort_arguments(program: Program, words: list[str]) -> Arguments:
    arguments = Arguments()
    roles = [role.removesuffix("...") for role in program.behaviour.operands]
    last_own = next((i for i, role in enumerate(roles) if role in _ENDS_OPTIONS), None)
    last_own = 0 if "ordered" in program.styles else last_own
    if "traditional" in program.styles and words and words[0].isalpha():
        words = _with_dashes(program, words[0], words[1:])
    position = 0
    while position < len(words) and "plain" not in program.styles:
        word = words[position]
        position += 1
        if word == "--":
            arguments.separator = len(arguments.operands)
            break
        if word.startswith("-") and word != "-":
            taken = _take_option(program, word, words[position : position + 1], arguments)
            value = "".join(words[position : position + taken])
            position += taken
            # After an operand, BSD's tools take an option and its value for two more files.
            if "bsd" in program.styles and arguments.operands and not _COUNT.fullmatch(value):
                arguments.unlisted.append(word)
            if (role := program.options.get(word, "")) in _PAIRS:
                arguments.options.append((word, role, "".join(words[position : position + 1])))
                del arguments.options[-2]
                position += 1
            if arguments.options and arguments.options[-1][1] in _VALUE_ENDS_OPTIONS:
                break
        elif word in program.subcommands and (not arguments.operands or arguments.unlisted):
            arguments.subcommand = words[position - 1 :]
            return arguments
        else:
            if is_opaque(word[:1]) and not program.takes_any_flag:
                arguments.unlisted.append(word)
            arguments.operands.append(word)
            if last_own is not None and len(arguments.operands) > last_own:
                break
    arguments.operands += words[position:]
    return arguments


def _with_dashes(program: Program, letters: str, rest: list[str]) -> list[str]:
    """`tar cfz a.tgz` is `tar -c -f a.tgz -z`."""
    words: list[str] = []
    taken = 0
    for letter in letters:
        words.append(f"-{letter}")
        if program.options.get(words[-1], "flag") != "flag":
            words += rest[taken : taken + 1]
            taken += 1
    return words + rest[taken:]


def _take_option(program: Program, word: str, following: list[str], arguments: Arguments) -> int:
    """Note one option, or a bundle of short ones. Returns how many further words it took."""
    if "numeric" in program.styles and word[1:].isdigit():
        return 0
    name, has_value, value = word.partition("=")
    is_listed_whole = len(name) > 2 and name in program.options
    if word.startswith("--") or "long" in program.styles or is_listed_whole:
        if "long" in program.styles and name not in program.options:
            name = name[1:] if name.startswith("--") else name
        candidates = [(name, value if has_value else None)]
    else:
        candidates = [(f"-{word[i]}", word[i + 1 :] or None) for i in range(1, min(len(word), 40))]
    is_bundle = len(candidates) > 1
    for name, attached in candidates:
        role = program.options.get(name)
        if role is None or (role == "flag" and attached is not None and not is_bundle):
            if not program.takes_any_flag:
                arguments.unlisted.append(word)
            value = "" if is_bundle else attached or ""
            arguments.options.append((_completed(program, name), "argument", value))
        elif role in ("flag", "all-packages"):
            arguments.options.append((name, role, ""))
        elif role == "suffix":
            # GNU sed attaches the backup's suffix to `-i`; BSD sed takes the next word.
            takes_next = attached is None and following in ([""], [".bak"], [".orig"])
            arguments.options.append((name, "text", following[0] if takes_next else attached or ""))
            if not _SUFFIX.fullmatch(attached or ""):
                arguments.unlisted.append(word)
            return int(takes_next)
        elif attached is None and role == "text=" and "".join(following).isdigit():
            arguments.options.append((name, "text", following[0]))
            return 1
        elif attached is not None or role == "flag=" or role.endswith("="):
            role = "text" if role == "flag=" else role.removesuffix("=")
            arguments.options.append((name, role, attached or ""))
            return 0
        else:
            # To another of the entry's programs it may take no value, and an option may follow.
            may_be_option = role in _PATHS and re.match(r"-.", "".join(following))
            if not following or FOUND in following[0] or may_be_option:
                arguments.unlisted.append(word)
            arguments.options.append((name, role, "".join(following)))
            return 1
    if len(word) > 40 and is_bundle:
        arguments.unlisted.append(word)
    return 0


def _completed(program: Program, name: str) -> str:
    """Most programs take `--har` for `--hard`. It stays unlisted, but conditions should see it."""
    longer = [option for option in program.options if option.startswith(name)]
    return longer[0] if name.startswith("--") and longer else name


def choose_behaviour(program: Program, arguments: Arguments) -> tuple[Behaviour, list[Gate]]:
    """The behaviour under the conditions that hold, and each gate with its triggers."""
    behaviour = program.behaviour
    gates: list[Gate] = []
    if not program.conditions:
        return behaviour, gates
    words = [name for name, _, _ in arguments.options]
    words += [f"{name}={value}" for name, _, value in arguments.options if value]
    # An operand after `--` is not an option, however it looks.
    words += [f" {word}" if word.startswith("-") else word for word in arguments.operands]
    if "plain" in program.styles:
        words = arguments.operands
    for condition in program.conditions:
        found = [list(filter(pattern.match, words)) for pattern in condition.has]
        if not all(found) or (condition.lacks and any(map(condition.lacks.match, words))):
            continue
        behaviour = behaviour.changed_by(condition.changes)
        if "does" in condition.changes:
            # Gates add up, so that a rule which lifts one leaves the others.
            does, triggers = behaviour.does, [word for each in found for word in each]
            gates = [*gates, (*does, triggers)] if does and does[0] in _GATES else []
    return behaviour, gates


def assign_roles(roles: tuple[str, ...], operands: list[str]) -> list[tuple[str, list[str]]]:
    """Deal the operands out to their roles. Any that are left over are `unexpected`."""
    dealt: list[tuple[str, list[str]]] = []
    position = 0
    for index, role in enumerate(roles):
        end = position + 1
        if role.endswith("..."):
            end = max(position, len(operands) - (len(roles) - index - 1))
        dealt.append((role.removesuffix("..."), operands[position:end]))
        position = end
    dealt.append(("unexpected", operands[position:]))
    return [(role, words) for role, words in dealt if words]
