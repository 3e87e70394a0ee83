"""An install that names no package, and so follows the project's manifest and lock file."""

import posixpath
from typing import NamedTuple

from jevtui.shell.call import Call
from jevtui.shell.operations import CHANGES, Kind, Operation
from jevtui.shell.tasks import gate_lifecycle_scripts
from jevtui.shell.words import is_exact


class Ecosystem(NamedTuple):
    manifest: str
    # Every file that says what is installed, or from where, at any depth of the project.
    inputs: tuple[str, ...]


_NODE = Ecosystem(
    "package.json",
    (
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-*.yaml"),
        *("bun.lock*", ".npmrc", ".yarnrc*", ".pnpmfile.*", "bunfig.toml", "binding.gyp"),
    ),
)
_PYTHON = Ecosystem(
    "pyproject.toml",
    ("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.*", "pdm.*"),
)
_LOCKS: dict[str, tuple[Ecosystem, tuple[str, ...]]] = {
    "npm": (_NODE, ("package-lock.json", "npm-shrinkwrap.json")),
    "pnpm": (_NODE, ("pnpm-lock.yaml",)),
    "yarn": (_NODE, ("yarn.lock",)),
    "bun": (_NODE, ("bun.lock", "bun.lockb")),
    "uv": (_PYTHON, ("uv.lock",)),
    "poetry": (_PYTHON, ("poetry.lock",)),
    "pdm": (_PYTHON, ("pdm.lock",)),
    "pipenv": (Ecosystem("Pipfile", ("Pipfile*",)), ("Pipfile.lock",)),
    "bundle": (
        Ecosystem("Gemfile", ("Gemfile*", "*.gemspec", ".bundle", ".bundle/config")),
        ("Gemfile.lock",),
    ),
    "composer": (Ecosystem("composer.json", ("composer.*",)), ("composer.lock",)),
    "cargo": (Ecosystem("Cargo.toml", ("Cargo.*", ".cargo/config*")), ("Cargo.lock",)),
    "go": (Ecosystem("go.mod", ("go.mod", "go.sum", "go.work*")), ("go.sum",)),
}
_COMMANDS = frozenset(
    {f"{tool} {verb}" for tool in ("npm", "pnpm", "bun") for verb in ("install", "i", "ci")}
    | {"yarn", "yarn install", "uv sync", "poetry install", "pdm install", "pdm sync"}
    | {"pipenv sync", "bundle install", "composer install", "cargo fetch", "go mod download"}
)
_KEEPS_TO_THE_LOCK = frozenset(
    {"--frozen-lockfile", "--immutable", "--frozen", "--locked", "--offline", "--prefer-offline"}
    | {"--ignore-scripts", "--no-audit", "--no-fund", "--silent", "--quiet", "-q", "--no-progress"}
    | {"--production", "--prod", "--omit=dev", "--include=dev", "--dev", "--no-dev", "--no-root"}
    | {"--all-extras", "--all-groups", "--all-packages", "--no-interaction", "--legacy-peer-deps"}
    | {"--prefer-dist", "--loglevel=error"}
)


def locked_install(call: Call) -> bool:
    """Notes the install, if the command is one. Whether git has its files is for the caller."""
    if (tool := call.part.name[0]) not in _LOCKS:
        return False
    words = [word for word in call.part.arguments if word not in _KEEPS_TO_THE_LOCK]
    if " ".join([*call.part.name, *words]) not in _COMMANDS or not _is_alone(call):
        return False
    ecosystem, locks = _LOCKS[tool]
    found = [_lock_file(call, folder, ecosystem, locks) for folder in call.scope.directories]
    if not all(found):
        return False
    why = "installs what the lock file lists"
    call.part.operations += [
        Operation(Kind.INSTALL, lock, why, words=ecosystem.inputs) for lock in found
    ]
    if ecosystem is _NODE:
        for folder in dict.fromkeys([*call.scope.directories, *map(posixpath.dirname, found)]):
            gate_lifecycle_scripts(call, folder)
    return True


def _is_alone(call: Call) -> bool:
    """Whether no option picks packages, and no earlier part can have changed the manifest."""
    earlier = [
        operation
        for part in call.shell.parts
        for operation in part.operations
        if not operation.path.endswith(("/node_modules", "/.venv", "/dev/null", ".log"))
    ]
    changes = CHANGES | {Kind.GIT, Kind.TASK}
    return not call.packages and not any(operation.kind in changes for operation in earlier)


def _lock_file(call: Call, folder: str, ecosystem: Ecosystem, locks: tuple[str, ...]) -> str:
    """The nearest one, here or at the root of a monorepo. Empty if there is none."""
    if not is_exact(folder) or not call.disk.exists(f"{folder}/{ecosystem.manifest}"):
        return ""
    paths = (f"{each}/{lock}" for each in call.folders_up_from(folder) for lock in locks)
    return next(filter(call.disk.exists, paths), "")
