"""Reads the packages that manifests and lock files list, without their package manager."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

# By name: the version or the source that is asked for, or nothing in a lock file.
Packages = dict[str, str]

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*((?:[\[(<>=!~;@].*)?)")
_NODE_NAME = r"((?:@[\w.-]+/)?[\w.-]+)"
_NODE_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_CARGO_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


def normal_name(name: str) -> str:
    """PyPI and crates.io tell neither case nor these signs apart."""
    return re.sub(r"[-_.]+", "-", name).lower()


def requirement(text: str) -> tuple[str, str]:
    """An address, a path or an option stands for its own name."""
    match = _REQUIREMENT.fullmatch(text.strip())
    return (normal_name(match[1]), match[2]) if match else (text.strip(), "")


def packages_in(file_name: str, text: str) -> Packages:
    """A file with no reader of its own is taken for pip's. It raises ValueError if malformed."""
    try:
        return _READERS.get(file_name, _requirements_file)(text)
    except (AttributeError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(file_name) from error


def _requirements_file(text: str) -> Packages:
    lines = re.sub(r"(?m)(?:^|\s)#.*|--hash[= ]\S+", "", re.sub(r"\\\r?\n", " ", text))
    return dict(requirement(line) for line in lines.splitlines() if line.strip())


def _package_json(text: str) -> Packages:
    manifest = json.loads(text)
    return _merged(manifest.get(table, {}) for table in _NODE_TABLES)


def _package_lock(text: str) -> Packages:
    lock = json.loads(text)
    paths = [path for path in lock.get("packages", {}) if "node_modules/" in path]
    names = [path.rpartition("node_modules/")[2] for path in paths]
    return dict.fromkeys(names or lock.get("dependencies", {}), "")


def _pyproject(text: str) -> Packages:
    manifest = tomllib.loads(text)
    project, tools = manifest.get("project", {}), manifest.get("tool", {})
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    lists = [project.get("dependencies", []), uv.get("dev-dependencies", [])]
    lists += project.get("optional-dependencies", {}).values()
    lists += manifest.get("dependency-groups", {}).values()
    lists.append(manifest.get("build-system", {}).get("requires", []))
    listed = dict(requirement(each) for group in lists for each in group if isinstance(each, str))
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    tables += [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    named = _merged([*tables, uv.get("sources", {})])
    return listed | {normal_name(name): spec for name, spec in named.items() if name != "python"}


def _cargo_toml(text: str) -> Packages:
    manifest = tomllib.loads(text)
    holders = [manifest, manifest.get("workspace", {}), *manifest.get("target", {}).values()]
    named = _merged(holder.get(table, {}) for holder in holders for table in _CARGO_TABLES)
    return {normal_name(name): spec for name, spec in named.items()}


def _toml_lock(text: str) -> Packages:
    return {normal_name(name): "" for name in re.findall(r'(?m)^name = "([^"\n]+)"', text)}


def _go_modules(text: str) -> Packages:
    return dict(re.findall(r"(?m)^[ \t]*(?:require[ \t]+)?([\w.~/-]+)[ \t]+(v\d[\w.+-]*)", text))


def _names(pattern: str) -> Callable[[str], Packages]:
    return lambda text: dict.fromkeys(re.findall(pattern, text, re.MULTILINE), "")


def _merged(tables: Iterable[dict[str, Any]]) -> Packages:
    return {
        name: spec if isinstance(spec, str) else json.dumps(spec, default=str)
        for table in tables
        for name, spec in table.items()
    }


_READERS: dict[str, Callable[[str], Packages]] = {
    "package.json": _package_json,
    "package-lock.json": _package_lock,
    "npm-shrinkwrap.json": _package_lock,
    "yarn.lock": _names(rf'^"?{_NODE_NAME}@'),
    "pnpm-lock.yaml": _names(rf"^  '?/?{_NODE_NAME}(?:@|/\d)"),
    "bun.lock": _names(rf'^    "[^"\n]+": \["{_NODE_NAME}@'),
    "pyproject.toml": _pyproject,
    "uv.lock": _toml_lock,
    "poetry.lock": _toml_lock,
    "Cargo.toml": _cargo_toml,
    "Cargo.lock": _toml_lock,
    "go.mod": _go_modules,
    "go.sum": _names(r"^(\S+) v\d"),
}
