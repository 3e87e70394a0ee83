"""What the name of a task, script or subcommand says, where nothing else is known."""

import re

_CONVENTIONAL = re.compile(
    r"(?:(?::?[\w-]+:)+(?=(?:test|build|check|assemble|lint|compile)(?:[A-Z]\w*)?$))?"
    r"(?:tests?|build|lint|fmt|format|check|type-?check|types"
    r"|compile|vet|cover(?:age)?|all|unit|assemble|verify|package|prettier|eslint|tsc|mypy|clippy"
    r"|spotless|ktlint)(?:[:_.A-Z-][\w:.-]*)?|clean|docs|(?:integration|e2e)[_-]tests?"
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
_GRAVE_SUBCOMMANDS = frozenset(
    {"delete", "purge", "drop", "wipe", "erase", "terminate", "upload", "downgrade", "truncate"}
)
_ONLY_LOOKS = frozenset({"test", "tests", "spec", "lint", "check", "dry", "validate", "notes"})


def is_conventional(name: str) -> bool:
    return bool(_CONVENTIONAL.fullmatch(name))


def is_local_work(name: str) -> bool:
    return is_conventional(name) and not _REACHES_OUT.search(" ".join(_words(name)))


def danger_in(name: str) -> str | None:
    words = _words(name)
    if not words or _ONLY_LOOKS.intersection(words):
        return None
    # `build:release` only builds.
    if words[0] == "release" or _SHIPS.intersection(words):
        return "publishes, deploys or destroys, to go by its name"
    if _DESTROYS.intersection(words) and _DATABASES.intersection(words):
        return "destroys data in a database, to go by its name"
    return danger_on_stage(name, name)


def danger_on_stage(stage: str, command: str) -> str | None:
    is_live = {"prod", "production"}.intersection(_words(stage))
    is_change = is_live and _CHANGES.intersection(_words(command))
    return "changes a live system, to go by its name" if is_change else None


def danger_in_subcommand(word: str) -> str | None:
    is_grave = re.split("[-_]", word.removeprefix("--"))[0] in _GRAVE_SUBCOMMANDS
    return "deletes or uploads something, to go by its name" if is_grave else danger_in(word)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
