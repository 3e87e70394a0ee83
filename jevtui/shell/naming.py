"""What the name of a task, script, subcommand or path says, where nothing else is known."""

import posixpath
import re

DISK_DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|nbd\d)")
SHOWS = frozenset(
    {"get", "show", "print", "view", "read", "export", "dump", "reveal", "access", "download"}
)
# What follows one of these verbs is a name or a query, whatever it says.
TAKES_A_NAME = SHOWS | {"list", "ls", "describe", "search", "query", "find", "help", "logs"}
TAKES_A_NAME |= {"status", "explain", "create", "add", "new", "install", "test", "can", "grep"}
TAKES_A_NAME |= {"history", "template", "inspect", "wait", "plan", "diff", "preview", "check"}

_CONVENTIONAL = re.compile(
    r"(?:(?::?[\w-]+:)+(?=(?:test|build|check|assemble|lint|compile)(?:[A-Z]\w*)?$))?"
    r"(?:tests?|build|lint|fmt|format|check|type-?check|types"
    r"|compile|vet|cover(?:age)?|all|unit|assemble|verify|package|prettier|eslint|tsc|mypy|clippy"
    r"|spotless|ktlint)(?:[:_.A-Z-][\w:.-]*)?|clean(?:Test)?|jar|classes|docs|(?:integration|e2e)[_-]tests?"
)
_SERVER = re.compile(r"(?:dev|start|serve|preview|storybook)(?::[\w:.-]+)?|bootRun|spring-boot:run")
# `installDist` only fills the build folder.
_GRADLE_TASKS = frozenset(
    {"installDist", "shadowJar", "bootJar", "dependencies", "tasks", "projects"}
)
_REACHES_OUT = re.compile(
    r"deploy|publish|release|push|upload|prod|install|docker|migrat"
    r"|(?<![a-z])(?:stag(?:e|ing)|live|remote|cloud|uat|qa|smoke|ship|sync|seed|reset|drop)(?![a-z])"
    r"|destroy|wipe|nuke|purge"
)
_SHIPS = frozenset({"deploy", "redeploy", "undeploy", "publish", "destroy"})
_DESTROYS = frozenset({"drop", "reset", "wipe", "nuke", "purge", "truncate", "fresh", "rollback"})
_DATABASES = frozenset({"db", "database", "schema", "ecto", "migrate"})
_CHANGES = _DESTROYS | {"migrate", "seed", "push", "sync", "restore", "restart", "delete"}
_ONLY_LOOKS = frozenset({"test", "tests", "spec", "lint", "check", "dry", "validate", "notes"})
_SYSTEM_PLACE = re.compile(
    r"""(?:/+(?:private/)?|(?:\.\./)+)
        (?:etc|usr|s?bin|lib\w*|boot|root|proc|sys|[Ss]ystem|Library|opt/homebrew
        |dev(?!/(?:null|std|fd/|shm))|var(?!/(?:tmp|folders)\b))(?:/.*)?
    | /+ | /?[A-Za-z]:[/\\](?i:windows|program\ ?files).*
    | (?:.*/)?\.(?:ssh(?:/.*)?|(?:bash|zsh)rc|(?:bash_|z)?profile)""",
    re.VERBOSE,
)


def is_conventional(name: str) -> bool:
    return bool(_CONVENTIONAL.fullmatch(name))


def is_local_work(name: str) -> bool:
    return name in _GRADLE_TASKS or (is_conventional(name) and not reaches_out(name))


def is_server(name: str) -> bool:
    return bool(_SERVER.fullmatch(name)) and not reaches_out(name)


def reaches_out(name: str) -> bool:
    return bool(_REACHES_OUT.search(" ".join(words_in(name))))


def danger_in(name: str) -> str | None:
    words = words_in(name)
    if not words or _ONLY_LOOKS.intersection(words):
        return None
    # `build:release` only builds.
    if words[0] == "release" or _SHIPS.intersection(words):
        return "publishes, deploys or destroys, to go by its name"
    if _DESTROYS.intersection(words) and _DATABASES.intersection(words):
        return "destroys data in a database, to go by its name"
    return danger_on_stage(name, name)


def danger_on_stage(stage: str, command: str) -> str | None:
    is_live = {"prod", "production"}.intersection(words_in(stage))
    is_change = is_live and _CHANGES.intersection(words_in(command))
    return "changes a live system, to go by its name" if is_change else None


def is_system_place(path: str) -> bool:
    """Whether a path on another machine belongs to its system, or runs at a login."""
    return bool(_SYSTEM_PLACE.fullmatch(posixpath.normpath(path)))


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
