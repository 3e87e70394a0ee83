"""Turns one old plugin's options into valid settings, and says what could not be carried."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from jevtui.opencode.config import SECRET_NAME
from jevtui.opencode.migration.finding import Found
from jevtui.secrets.values import scrub
from jevtui.settings.editing import RULES
from jevtui.settings.mistakes import cause_of
from jevtui.settings.models import Rule, Settings
from jevtui.settings.schema import Keys, fields_of, spelled_out, table_at, takes_text, type_at

PROVIDER, MODEL = ("provider",), ("model",)
_VARIABLE = re.compile(r"\{env:([^}]+)\}")
_PLACEHOLDER = re.compile(r"\{(env|file):[^}]+\}")


class Carried(NamedTuple):
    value: Any
    # The option or variable that said so. Empty if having the plugin implies it.
    origin: str = ""


class Translation:
    def __init__(self, found: Found, environment: Mapping[str, str]) -> None:
        self.found = found
        self.settings: dict[Keys, Carried] = {}
        self.left_out: list[str] = []
        self.notes: list[str] = []
        # Also those that were left out or switched off: their defaults did not apply.
        self.mentioned: set[Keys] = set()
        self._environment = environment

        plugin = found.plugin
        variables = {
            option: variable
            for variable, option in plugin.variables.items()
            if environment.get(variable, "").strip() and option not in found.options
        }
        given = {option: environment[name].strip() for option, name in variables.items()}
        options = plugin.untangled(given | found.options)
        if not options.pop("enabled", True):
            self.notes.append("It is switched off, so nothing is switched on in its place.")
        elif found.path:
            self.settings = {dotted(key): Carried(value) for key, value in plugin.implied.items()}
        for option, value in options.items():
            if target := plugin.options.get(option):
                origin = variables.get(option, option)
                self._carry(origin, dotted(target), value, is_text=option in variables)
            else:
                self._leave_out(option, plugin.advice.get(option, ""))
        # Its default deployment is not where this person's requests went.
        if PROVIDER in self.mentioned and not self.settings.get(PROVIDER, Carried("")).origin:
            self.settings.pop(PROVIDER, None)

    def _leave_out(self, origin: str, advice: str = "") -> None:
        if SECRET_NAME.search(origin):
            variable = self.found.plugin.key_variable
            self.left_out.append(f"{origin}: a key is never copied. Put it in {variable}.")
        else:
            remark = f": {advice}" if advice else ""
            self.left_out.append(f"{origin} has no counterpart{remark}.")

    def _carry(self, origin: str, keys: Keys, value: Any, *, is_text: bool = False) -> None:
        self.mentioned.add(keys)
        members = value if isinstance(value, dict) else spelled_out(keys, value)
        if (table := table_at(keys)) and members is not None:
            for name, member in members.items():
                inner = f"{origin}.{name}" if members is value else origin
                if name in fields_of(table):
                    self._carry(inner, (*keys, name), member)
                else:
                    self._leave_out(inner)
        elif keys == RULES and isinstance(value, list):
            rules = (self._rule(f"{origin}[{n}]", rule) for n, rule in enumerate(value))
            self.settings[keys] = Carried([rule for rule in rules if rule], origin)
        elif value is not None:
            if isinstance(value, str) and _VARIABLE.search(value):
                value, is_text = _VARIABLE.sub(self._variable, value), True
            if is_text and not takes_text(keys):
                with suppress(ValueError):
                    value = json.loads(value)
            # To the plugin, 6.0 was 6.
            if type_at(keys) in (int, int | None) and isinstance(value, float) and value % 1 == 0:
                value = int(value)
            if (value := self._checked(origin, keys, value)) is not None:
                self.settings[keys] = Carried(value, origin)

    def _variable(self, placeholder: re.Match[str]) -> str:
        value = "" if SECRET_NAME.search(placeholder[1]) else self._environment.get(placeholder[1])
        return value or placeholder[0]

    def _rule(self, origin: str, rule: Any) -> Any:
        if isinstance(rule, dict):
            for name in sorted(rule.keys() - fields_of(Rule).keys()):
                self._leave_out(f"{origin}.{name}")
            rule = {k: v for k, v in rule.items() if k in fields_of(Rule) and v is not None}
        checked = self._checked(origin, RULES, [rule])
        return checked[0] if checked else None

    def _checked(self, origin: str, keys: Keys, value: Any) -> Any:
        """The value, brought into its range as the plugin did; None if it cannot be used."""
        if refusal := self._refusal(keys, json.dumps(value, ensure_ascii=False)):
            self.left_out.append(f"{origin}: {refusal}")
            return None
        nested = value
        for key in reversed(keys):
            nested = {key: nested}
        try:
            Settings.model_validate(nested)
        except ValidationError as error:
            # Of a union's mistakes, the last is about the widest type.
            mistake = error.errors()[-1]
            limits = mistake.get("ctx", {})
            limit = limits.get("ge", limits.get("le"))
            if limit is not None and self.found.plugin.clamps and -math.inf < value < math.inf:
                self.notes.append(f"{origin} is out of range, so the nearest value is taken.")
                return limit
            if mistake["type"] == "string_too_long" and (keys == RULES or isinstance(value, str)):
                self.notes.append(f"{origin} is cut to {limits['max_length']} characters.")
                cut = mistake["input"][: limits["max_length"]]
                value = [value[0] | {mistake["loc"][-1]: cut}] if keys == RULES else cut
                return self._checked(origin, keys, value)
            self.left_out.append(f"{origin}: {cause_of(error.errors()[0])}")
            return None
        return value

    def _refusal(self, keys: Keys, text: str) -> str:
        if _PLACEHOLDER.search(text):
            return "it stands for a file or a variable that is not copied."
        holds_key = any(key in text for key in self.found.keys)
        if holds_key or scrub(text) != text or (keys == PROVIDER and re.search("[@?]", text)):
            return "it may hold a key, and a key is never copied."
        return "it is not valid text." if re.search("[\ud800-\udfff]", text) else ""


def dotted(key: str) -> Keys:
    return tuple(key.split("."))
