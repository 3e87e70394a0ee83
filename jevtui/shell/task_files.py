"""Reads what a named task would run from package.json, a Makefile, a justfile or mise.toml."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# Stands in a recipe for a value that only the task runner can work out.
UNRESOLVED = "_unresolved_"
DEFAULT_TASK = "(default)"
_MAX_RECIPE_LENGTH = 20_000


class Body(NamedTuple):
    scripts: list[str]
    # False if the runner may do more than these scripts show.
    is_whole: bool = True


class _Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]


def _package_scripts(text: str, name: str, arguments: str) -> Body | None:
    scripts = _table(json.loads(text), "scripts")
    if name not in scripts:
        return None
    steps = [scripts.get(f"pre{name}"), f"{scripts[name]} {arguments}", scripts.get(f"post{name}")]
    return Body([str(step) for step in steps if step])


def _makefile(text: str, name: str, arguments: str) -> Body | None:
    values = {"MAKE": "make", "CC": "cc", "CXX": "c++", "RM": "rm -f", "CURDIR": "."}
    recipes: dict[str, _Recipe] = {}
    current: list[_Recipe] = []
    is_whole = True
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        if line.startswith("\t"):
            for recipe in current:
                recipe.lines.append(line.lstrip("\t @+-"))
        elif not (line := line.partition("#")[0].strip()):
            continue
        elif setting := re.fullmatch(r"([\w.]+) *([:?+]*)= *(.*)", line):
            before = values.get(setting[1], "") + " " if setting[2] == "+" else ""
            values[setting[1]] = before + setting[3]
        elif rule := re.fullmatch(r"([^:=]+)::? *([^;=]*)(?:;(.*))?", line):
            targets = _fill(rule[1], values).split()
            current = [recipes.setdefault(target, _Recipe([], [])) for target in targets]
            for recipe in current:
                recipe.needs.extend(_fill(rule[2], values).split())
                recipe.lines.extend(filter(None, [rule[3]]))
            is_whole &= "%" not in rule[1] and ".ONESHELL" not in targets
        else:
            is_whole = False
    if name == DEFAULT_TASK:
        first = next((target for target in recipes if not target.startswith(".")), "")
        name = values.get(".DEFAULT_GOAL", first)
    if name not in recipes:
        return None
    scripts = [
        _fill(line, values | {"@": target}).replace("$$", "$")
        for target in _with_needs(name, recipes)
        for line in recipes[target].lines
    ]
    # These run as soon as make reads the file, whatever the target.
    scripts += [_fill(script, values) for script in re.findall(r"\$\(shell ([^()\n]*)\)", text)]
    return Body(scripts, is_whole and not any(UNRESOLVED in script for script in scripts))


def _fill(text: str, values: Mapping[str, str]) -> str:
    reference = re.compile(r"\$\$|\$\(([^()]*)\)|\$\{([^{}]*)\}|\$([^({])")

    def value(match: re.Match[str]) -> str:
        return "$$" if match[0] == "$$" else values.get(match[match.lastindex or 0], UNRESOLVED)

    for _ in range(8):
        text, before = reference.sub(value, text), text
        if text == before:
            return text
        if len(text) > _MAX_RECIPE_LENGTH:
            break
    return UNRESOLVED


def _justfile(text: str, name: str, arguments: str) -> Body | None:
    recipes = {
        header[1]: _Recipe(
            re.findall(r"[\w-]+", header[2]), header[3].replace("\\\n", " ").splitlines()
        )
        for header in re.finditer(
            r"(?m)^@?([\w-]+)[^:\n]*:(?!=)(.*)\n((?:(?:[ \t].*)?\n)*+)",
            text.replace("\r", "") + "\n",
        )
    }
    name = next(iter(recipes), "") if name == DEFAULT_TASK else name
    if name not in recipes:
        return None
    lines = [
        line.lstrip(" \t@-") for task in _with_needs(name, recipes) for line in recipes[task].lines
    ]
    scripts = [re.sub(r"\{\{.*?\}\}", UNRESOLVED, line) for line in lines if line]
    is_plain = not arguments and not re.search(r"\{\{|#!|`|(?m:^(?:set|import|mod|export) )", text)
    return Body(scripts, is_plain)


def _mise_tasks(text: str, name: str, arguments: str) -> Body | None:
    recipes = {}
    is_whole = True
    for key, task in _table(tomllib.loads(text), "tasks").items():
        table = task if isinstance(task, dict) else {"run": task}
        recipes[key] = _Recipe(_listed(table.get("depends")), _listed(table.get("run")))
        is_whole &= table.keys() <= {"run", "depends", "description", "alias", "sources", "outputs"}
    if name not in recipes:
        return None
    scripts = [line for task in _with_needs(name, recipes) for line in recipes[task].lines]
    if arguments and scripts:
        scripts[-1] = f"{scripts[-1].rstrip()} {arguments}"
    return Body(scripts, is_whole and not any("{{" in script for script in scripts))


def _with_needs(name: str, recipes: Mapping[str, _Recipe]) -> list[str]:
    """The task and all that it needs, itself last."""
    names = [name]
    for task in names:
        names += [
            need
            for need in dict.fromkeys(recipes[task].needs)
            if need in recipes and need not in names
        ]
    return names[::-1]


def _table(document: object, key: str) -> dict[str, Any]:
    table = document.get(key) if isinstance(document, dict) else None
    return table if isinstance(table, dict) else {}


def _listed(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


# By runner: the files that it looks for, in its order, and how to read one.
READERS: dict[str, tuple[tuple[str, ...], Callable[[str, str, str], Body | None]]] = {
    "package": (("package.json",), _package_scripts),
    "make": (("GNUmakefile", "makefile", "Makefile"), _makefile),
    "just": (("justfile", "Justfile", ".justfile"), _justfile),
    "mise": (("mise.toml", ".mise.toml"), _mise_tasks),
}
