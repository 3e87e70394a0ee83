"""What the name of a task, script or subcommand says, where nothing else is known."""

import re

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


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
