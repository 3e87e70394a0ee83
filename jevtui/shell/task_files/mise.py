"""mise.toml's tasks."""

import re
import shlex
import tomllib

from jevtui.shell.task_files.recipes import (
    UNRESOLVED,
    Body,
    Recipe,
    Task,
    listed,
    table_in,
    with_needs,
)

_NEEDS = ("depends", "depends_post")
_UNDERSTOOD = frozenset(
    {*_NEEDS, "run", "file", "dir", "description", "alias", "sources", "outputs"}
)


def read_mise_tasks(text: str, task: Task) -> Body | None:
    recipes = {}
    is_whole = True
    for name, entry in table_in(tomllib.loads(text), "tasks").items():
        table = entry if isinstance(entry, dict) else {"run": entry}
        lines = listed(table.get("run")) + [f"./{file}" for file in listed(table.get("file"))]
        if "dir" in table:
            lines = [f"cd {shlex.quote(str(table['dir']))} || exit\n{line}" for line in lines]
        recipes[name] = Recipe([need for key in _NEEDS for need in listed(table.get(key))], lines)
        is_whole &= table.keys() <= _UNDERSTOOD
    if task.name not in recipes:
        return None
    values = {"config_root": task.folder, "env.HOME": task.home}
    scripts = [
        re.sub(r"\{\{([^{}]*)\}\}", lambda match: values.get(match[1].strip(), UNRESOLVED), line)
        for name in with_needs(task.name, recipes)
        for line in recipes[name].lines
    ]
    if task.arguments and scripts:
        scripts[-1] = f"{scripts[-1].rstrip()} {shlex.join(task.arguments)}"
    return Body(scripts, is_whole)
