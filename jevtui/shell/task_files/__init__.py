"""Reads what a named task would run from package.json, a Makefile, a justfile or mise.toml."""

from collections.abc import Callable

from jevtui.shell.task_files.just import read_justfile
from jevtui.shell.task_files.make import read_makefile
from jevtui.shell.task_files.mise import read_mise_tasks
from jevtui.shell.task_files.package import read_package_scripts
from jevtui.shell.task_files.recipes import Body, Task

# By runner: the files that it looks for, in its order, and how to read one.
READERS: dict[str, tuple[tuple[str, ...], Callable[[str, Task], Body | None]]] = {
    "package": (("package.json",), read_package_scripts),
    "make": (("GNUmakefile", "makefile", "Makefile"), read_makefile),
    "just": (("justfile", "Justfile", ".justfile"), read_justfile),
    "mise": (("mise.toml", ".mise.toml"), read_mise_tasks),
}
