"""A Makefile's recipes, with its variables filled in as far as they can be."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping

from jevtui.shell.limits import Budget
from jevtui.shell.table import find_program
from jevtui.shell.task_files.recipes import (
    DEFAULT_TASK,
    MAX_VALUE_LENGTH,
    UNRESOLVED,
    Body,
    Recipe,
    Task,
    with_needs,
)

_DEFAULTS = {"MAKE": "make", "CC": "cc", "CXX": "c++", "RM": "rm -f", "PREFIX": "/usr/local"}
_DEFAULTS |= dict.fromkeys(("DESTDIR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS"), "")
_SETTING = re.compile(
    r"(?P<targets>[^:=]+: *)?(?P<export>(?:(?:export|override) +)*)(?P<name>[\w.-]+) *"
    r"(?P<operator>[:?+!]*)= *(?P<value>.*)"
)
_RULE = re.compile(r"([^:=]+)::? *([^;]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$\(([^()$]*)\)|\$\{([^{}$]*)\}|\$([^({])")
_SHELL = re.compile(r"\$\(shell ((?:[^()\n]|\([^()\n]*\))*+)\)")
# `$$`, kept out of the way until the references are filled.
_DOLLAR = "\x01"
_MAX_DEPTH = 12
_MAX_PATTERN_RULES = 50


def read_makefile(text: str, task: Task) -> Body | None:
    text = text.replace("\r\n", "\n").replace("\\\n", " ").replace("$$", _DOLLAR)
    makefile = _Makefile(task)
    makefile.read(iter(text.split("\n")))
    at_start = _SHELL.findall(text) + re.findall(r"(?m)^\w+ *!=(.*)", text)
    return makefile.body_of(task.name, at_start)


class _Makefile:
    def __init__(self, task: Task) -> None:
        self._values = _DEFAULTS | {"HOME": task.home}
        self._values |= dict.fromkeys(("CURDIR", "PWD", "shell pwd"), task.folder)
        self._assigned: set[str] = set()
        self._recipes: dict[str, Recipe] = {}
        self._is_whole = True
        self._budget = Budget()

    def read(self, lines: Iterator[str]) -> None:
        current: list[Recipe] = []
        conditions = 0
        for line in lines:
            if line.startswith("\t") and current:
                for recipe in current:
                    recipe.lines.append(line)
            elif not (line := line.partition("#")[0].strip()):
                continue
            elif definition := re.match(r"define +([\w.-]+)", line):
                block = iter(lambda: next(lines, "endef").strip(), "endef")
                self._values[definition[1]] = "\n".join(block)
            elif setting := _SETTING.fullmatch(line):
                self._assign(setting, is_conditional=conditions > 0)
            elif re.match(r"(?:else +)?ifn?(?:eq|def)\b", line):
                conditions += line.startswith("if")
                self._is_whole = False
            elif rule := _RULE.fullmatch(self._filled(line, self._values)):
                current = self._add_rule(rule, line.partition(";")[2])
            else:
                conditions -= line == "endif"
                self._is_whole = False

    def _filled(self, text: str, values: Mapping[str, str]) -> str:
        filled = _fill(text, values)
        self._budget.spend(len(filled))
        return filled

    def _assign(self, setting: re.Match[str], *, is_conditional: bool) -> None:
        name, operator, value = setting["name"], setting["operator"], setting["value"]
        self._is_whole &= not (setting["export"] or setting["targets"])
        if operator == "+":
            value = f"{self._values.get(name, '')} {value}"
        elif operator == "?" and (name in self._assigned or name == "HOME"):
            return
        elif operator == "!" or (name in self._assigned and (is_conditional or setting["targets"])):
            value = UNRESOLVED
        elif ":" in operator:
            value = self._filled(value, self._values)
        self._values[name] = value if len(value) <= MAX_VALUE_LENGTH else UNRESOLVED
        self._assigned.add(name)

    def _add_rule(self, rule: re.Match[str], command: str) -> list[Recipe]:
        recipes = [self._recipes.setdefault(name, Recipe([], [])) for name in rule[1].split()]
        for recipe in recipes:
            recipe.needs.extend(rule[2].replace("|", " ").split())
            recipe.lines.extend(filter(None, [command]))
        return recipes

    def body_of(self, name: str, at_start: list[str]) -> Body | None:
        """`at_start` is what runs as soon as make reads the file, whatever the target."""
        recipes = self._recipes
        if name == DEFAULT_TASK:
            first = next((each for each in recipes if each[0] != "." and "%" not in each), "")
            name = self._values.get(".DEFAULT_GOAL", first)
        self._apply_patterns(name)
        if name not in recipes:
            return None
        scripts = [self._filled(script, self._values) for script in at_start]
        for target in with_needs(name, recipes):
            needs, lines = recipes[target]
            own = {"@": target, "<": "".join(needs[:1]), "^": " ".join(needs)}
            values = ChainMap(own, self._values)
            commands = [command for line in lines for command in self._commands(line, values)]
            scripts += ["\n".join(commands)] if ".ONESHELL" in recipes else commands
        return Body([script.replace(_DOLLAR, "$") for script in scripts], self._is_whole)

    def _apply_patterns(self, name: str) -> None:
        recipes = self._recipes
        patterns = [target for target in recipes if "%" in target]
        self._is_whole &= not patterns
        wanted = {name, *(need for recipe in recipes.values() for need in recipe.needs)}
        for pattern in patterns[:_MAX_PATTERN_RULES]:
            start, _, end = pattern.partition("%")
            for target in sorted(wanted - recipes.keys()):
                if target.startswith(start) and target.endswith(end) and "%" not in target:
                    stem = target.removeprefix(start).removesuffix(end)
                    needs, lines = recipes[pattern]
                    recipes[target] = Recipe([need.replace("%", stem) for need in needs], lines)

    def _commands(self, line: str, values: Mapping[str, str]) -> list[str]:
        line = line.lstrip("\t @+-")
        if line and not _fill(line, values, unset="").strip():
            # All of it is defined elsewhere.
            self._is_whole = False
            return []
        line = re.sub(r"(^|[;&|] *)(\$[({](\w+)[)}])(?= )", lambda m: _program(m, values), line)
        return [command.lstrip("\t @+-") for command in self._filled(line, values).split("\n")]


def _program(match: re.Match[str], values: Mapping[str, str]) -> str:
    """`$(GIT)` is git, wherever the Makefile finds it."""
    guess = match[3].lower()
    is_guessed = _fill(match[2], values) == UNRESOLVED and find_program((guess,))
    return match[1] + guess if is_guessed else match[0]


def _fill(text: str, values: Mapping[str, str], unset: str = UNRESOLVED) -> str:
    """Replace references, the innermost first."""
    if "$" not in text:
        return text
    room = MAX_VALUE_LENGTH

    def value(match: re.Match[str]) -> str:
        nonlocal room
        filled = _value(match[match.lastindex or 0], values, unset) if room > 0 else UNRESOLVED
        room -= len(filled)
        return filled

    for _ in range(_MAX_DEPTH):
        text, before = _REFERENCE.sub(value, text), text
        if text == before:
            break
    return re.sub(r"\$[({]?", UNRESOLVED, text)


def _value(reference: str, values: Mapping[str, str], unset: str) -> str:
    if reference in values:
        return values[reference]
    function, _, arguments = reference.partition(" ")
    if function in ("wildcard", "strip", "sort"):
        return arguments
    if function == "call":
        name, *given = arguments.split(",")
        numbered = {str(number): text for number, text in enumerate(given, start=1)}
        body = values.get(name.strip(), unset)
        return re.sub(r"\$[({]?(\d)[)}]?", lambda match: numbered.get(match[1], ""), body)
    if swap := re.fullmatch(r"(\w+):(\.\w+)=(\.\w+)", reference):
        words = values.get(swap[1], UNRESOLVED).split()
        if all(word.rstrip(")").endswith(swap[2]) or word == "$(wildcard" for word in words):
            return " ".join(words).replace(swap[2], swap[3])
    return unset if re.fullmatch(r"[\w.-]+", reference) else UNRESOLVED
