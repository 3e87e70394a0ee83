"""The providers in OpenCode's config files: the person's own, and those of a workspace."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from jevtui.files import read_exactly
from jevtui.jsonc import Document
from jevtui.locations import Locations, opencode_configs

_PLACEHOLDER = re.compile(r"\{(env|file):([^}]+)\}")


class OwnProvider(NamedTuple):
    """As it is written, placeholders and all."""

    base_url: str
    key: str
    key_variables: list[str]

    @property
    def variables(self) -> list[str]:
        found = _PLACEHOLDER.findall(self.base_url + self.key)
        return self.key_variables + [name for kind, name in found if kind == "env"]


def own_provider(name: str, locations: Locations) -> OwnProvider | None:
    """The provider in the person's global config, if that gives it an address."""
    options: dict[str, Any] = {}
    variables: list[str] = []
    for path in opencode_configs(locations.opencode_config):
        # Parsing is slow, and most configs give no address at all.
        if name not in (text := read_exactly(path)) or not re.search("baseURL|apiKey|env", text):
            continue
        for providers in _provider_tables(_parse(text, path)):
            block = _table(providers.get(name))
            options |= _table(block.get("options")) | _table(block.get("settings"))
            if isinstance(block.get("env"), list):
                variables = list(map(str, block["env"]))
    if not options.get("baseURL"):
        return None
    return OwnProvider(str(options["baseURL"]), str(options.get("apiKey") or ""), variables)


def filled_in(text: str, environment: Mapping[str, str], locations: Locations) -> str:
    """The text with its `{env:NAME}` and `{file:PATH}` replaced, as OpenCode replaces them."""

    def value(placeholder: re.Match[str]) -> str:
        kind, name = placeholder.groups()
        if kind == "env":
            return environment.get(name, "")
        return read_exactly(locations.opencode_config / Path(name).expanduser()).strip()

    return _PLACEHOLDER.sub(value, text)


def file_that_redefines(name: str, workspace: str, locations: Locations) -> Path | None:
    """A config of the workspace's that OpenCode would let change where this provider is."""
    for folder in locations.project_folders(Path(workspace)):
        for path in opencode_configs(folder, folder / ".opencode"):
            if not (text := read_exactly(path)):
                continue
            config = _parse(text, path)
            names = [each for providers in _provider_tables(config) for each in providers]
            # A placeholder in a name could come to spell anything.
            if name in names or any(map(_PLACEHOLDER.search, [*config, *names])):
                return path
    return None


def _provider_tables(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    # OpenCode 2 also reads version 1's spelling.
    return (_table(config.get(key)) for key in ("provider", "providers"))


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@lru_cache(maxsize=16)
def _parse(text: str, path: Path) -> dict[str, Any]:
    return Document(path, text).value
