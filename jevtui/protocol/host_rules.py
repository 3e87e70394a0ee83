"""The host's own permission rules, and which of them are the person's."""

import re
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic_core import to_json

_BUILT_IN = {("read", "*.env", "ask"), ("read", "*.env.*", "ask")}
# The engine and the person's rules know an action by its name in OpenCode 2.
_RENAMED = {"bash": "shell", "task": "subagent"}


class HostRule(BaseModel):
    model_config = ConfigDict(defer_build=True)

    action: str
    resource: str
    effect: Literal["allow", "ask", "deny"]
    # Put there by `jevtui install` or built into the host, and so not the person's own wish.
    stock: bool = False


class OpenCodeRules(BaseModel):
    """Rules as a version of OpenCode has them."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1, 2]
    rules: list[HostRule]
    # Those that `jevtui install` added.
    installed: list[HostRule] = []

    def translated(self) -> list[HostRule]:
        rules = [rule for rule in self.rules if self.version == 2 or _applies_in_version_1(rule)]
        unseen = set(map(_parts, self.installed))
        for rule in rules:
            parts = _parts(rule)
            rule.stock = parts in unseen or parts in _BUILT_IN
            # A later copy of an installed rule is the person's.
            unseen.discard(parts)
            if self.version == 1:
                name, space, rest = rule.action.partition(" ")
                rule.action = _RENAMED.get(name, name) + space + rest
        return rules


def _parts(rule: HostRule) -> tuple[str, str, str]:
    return rule.action, rule.resource, rule.effect


def _applies_in_version_1(rule: HostRule) -> bool:
    """It ignores a catch-all for `shell`, which would pass for one on `bash` after the renaming."""
    return bool(rule.resource.strip("*")) or not re.match(r"shell\b", rule.action)


def _translate(given: object) -> object:
    return _translated(to_json(given)) if isinstance(given, dict) else given


# Each call of a session brings the same rules.
@lru_cache(maxsize=8)
def _translated(text: bytes) -> tuple[HostRule, ...]:
    return tuple(OpenCodeRules.model_validate_json(text).translated())


HostRules = Annotated[tuple[HostRule, ...], BeforeValidator(_translate)]
