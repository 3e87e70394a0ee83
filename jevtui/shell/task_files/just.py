"""A justfile's recipes."""

import re
import shlex
from collections.abc import Mapping
from textwrap import dedent

from jevtui.shell.task_files.recipes import (
    DEFAULT_TASK,
    MAX_VALUE_LENGTH,
    UNRESOLVED,
    Body,
    Recipe,
    Task,
    with_needs,
)

_STRING = r""""[^"\n]*"|'[^'\n]*'"""
_RECIPE = re.compile(
    r"(?m)^(?P<attributes>(?:\[.*\]\n){0,20}+)@?(?P<name>[\w-]++)"
    rf"(?P<parameters>(?:{_STRING}|[^:\n])*+):(?!=)(?P<needs>.*)\n(?P<body>(?:(?:[ \t].*)?\n)*+)"
)
_SETTING = re.compile(r"(?m)^(?:export +)?([\w-]+) *:= *(.*)")
_PARAMETER = re.compile(rf"([*+]?)\$?([\w-]+)(?:=({_STRING}|\S+))?")
_TERM = re.compile(rf"{_STRING}|[\w-]+(?:\([^()]*\))?|#.*|\S")
_HOME = re.compile(r"""home_dir(?:ectory)?\(\)|env(?:_var)?\(["']HOME["']\)""")
_DIRECTORY = re.compile(rf"working-directory *(?::=?|\() *({_STRING})")


def read_justfile(text: str, task: Task) -> Body | None:
    text = text.replace("\r", "") + "\n"
    headers = {header["name"]: header for header in _RECIPE.finditer(text)}
    wanted = next(iter(headers), "") if task.name == DEFAULT_TASK else task.name
    if wanted not in headers:
        return None
    values = {"justfile_directory()": task.folder, "justfile_dir()": task.folder}
    scripts = []
    for name, expression in _SETTING.findall(text):
        values[name] = _evaluate(expression, values, task.home)
        scripts += re.findall(r"`([^`]+)`", expression)
    recipes = {
        name: Recipe(re.findall(r"[\w-]+", header["needs"]), []) for name, header in headers.items()
    }
    # Arguments that the recipe has no parameters for name further recipes.
    if not headers[wanted]["parameters"].strip():
        recipes[wanted].needs.extend(task.arguments)
    settings = "".join(re.findall(r"(?m)^set .*", text))
    for name in with_needs(wanted, recipes):
        header = headers[name]
        arguments = task.arguments if name == wanted else None
        own = values | _parameters(header["parameters"], arguments, values, task.home)
        folders = _DIRECTORY.findall(settings + header["attributes"])
        entry = "".join(f"cd {folder} || exit\n" for folder in folders)
        scripts += [entry + script for script in _scripts(header["body"], own, task.home)]
    return Body(scripts, not re.search(r"(?m)^(?:set|import|mod|export)\b", text))


def _parameters(
    declared: str, arguments: list[str] | None, values: Mapping[str, str], home: str
) -> dict[str, str]:
    """With no list of arguments, they come from another recipe."""
    given = {}
    for index, (many, name, default) in enumerate(_PARAMETER.findall(declared)):
        words = [UNRESOLVED] if arguments is None else arguments[index:]
        given[name] = " ".join(words if many else words[:1]) or _evaluate(default, values, home)
    return given


def _scripts(body: str, values: Mapping[str, str], home: str) -> list[str]:
    scripts = re.findall(r"\{\{[^{}`]*`([^`]+)`", body)
    body = re.sub(r"\{\{([^{}]*)\}\}", lambda m: _evaluate(m[1], values, home), dedent(body))
    first, _, rest = body.lstrip().partition("\n")
    if first.startswith("#!"):
        return [*scripts, f"{first[2:].replace('env -S ', 'env ')} <<< {shlex.quote(rest)}"]
    return scripts + [
        line.lstrip(" \t@-") for line in body.replace("\\\n", " ").split("\n") if line
    ]


def _evaluate(expression: str, values: Mapping[str, str], home: str) -> str:
    """Strings and names, joined by `+` and `/`."""
    value = ""
    for term in _TERM.findall(expression):
        if len(term) > 1 and term[0] in "'\"":
            value += term[1:-1]
        elif term in values or term == "/":
            value += values.get(term, "/")
        elif _HOME.fullmatch(term):
            value += home
        elif term != "+" and term[0] != "#":
            return UNRESOLVED
        if len(value) > MAX_VALUE_LENGTH:
            return UNRESOLVED
    return value
