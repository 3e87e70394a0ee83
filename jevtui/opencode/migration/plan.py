"""Settles what the old plugins' settings add to the config, and words it for the person."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jevtui.opencode.migration.finding import Found, Scope
from jevtui.opencode.migration.plugins import PLUGINS
from jevtui.opencode.migration.translation import MODEL, PROVIDER, Carried, Translation, dotted
from jevtui.projects import real_path
from jevtui.protocol.config import Change
from jevtui.settings import editing
from jevtui.settings.editing import RULES
from jevtui.settings.loading import parse_settings, read_config
from jevtui.settings.models import Project, Rule, Settings
from jevtui.settings.schema import Keys, fields_of

Kind = Literal["set", "kept", "left out", "differs", "note"]
_ABSENT = object()
_ESCALATES = ("approvals", "escalate", "enabled")
_WHEN_UNSET = {MODEL: "the deployment's paid model", ("compaction", "contextTokens"): "the model's"}


class Line(NamedTuple):
    kind: Kind
    text: str


class ImportPlan:
    def __init__(self, scope: Scope, path: Path, environment: Mapping[str, str]) -> None:
        self._project = str(scope.project) if scope.project else None
        self._values: dict[Keys, Any] = {}
        text = read_config(path)
        settings = parse_settings(text, path)
        self._written, self._in_force = self._written_in(settings), self._in_force_under(settings)
        self._chosen: dict[Keys, tuple[Any, Translation]] = {}

        # OpenCode lets a later config win. A project's has no say over the person's variables.
        ordered = [f for plugin in PLUGINS for f in reversed(scope.found) if f.plugin is plugin]
        translations = [Translation(f, {} if self._project else environment) for f in ordered]
        self._lines: dict[Translation, list[Line]] = {each: [] for each in translations}
        offers = [(t, keys, carried) for t in translations for keys, carried in t.settings.items()]
        for offer in sorted(offers, key=lambda offer: _precedence(*offer[1:])):
            self._consider(*offer)

        after = editing.with_values(text, path, self._project, self._values)
        self.change = Change(before=text, after=after) if self._values else None
        outcome = self._in_force_under(parse_settings(after, path))
        self.report: list[tuple[Found, list[Line]]] = [
            (each.found, self._lines[each] + _remarks(each, outcome, self._written, environment))
            for each in translations
        ]

    def _consider(self, translation: Translation, keys: Keys, carried: Carried) -> None:
        name, value, lines = ".".join(keys), carried.value, self._lines[translation]
        wanted = f"{name} = {_shown(value)}"
        written = _at(self._written, keys)
        if self._project and keys[0] not in fields_of(Project):
            lines.append(Line("left out", f"{wanted}: it can only be set for all projects."))
        elif keys == RULES:
            self._add_rules(value, [] if written is _ABSENT else written, lines)
        elif written is not _ABSENT:
            if written != value:
                lines.append(Line("kept", f"your {name} = {_shown(written)}, not {_shown(value)}"))
        elif keys in self._chosen:
            chosen, by = self._chosen[keys]
            if chosen != value:
                lines.append(Line("left out", f"{wanted}: {by.found.plugin.name} says otherwise."))
        elif keys == MODEL and not self._has_its_judge(translation):
            lines.append(Line("left out", f"{wanted}: it is a model of another deployment."))
        elif carried.origin or not self._tunes_what_runs(keys):
            self._chosen[keys] = value, translation
            if carried.origin or value != _at(self._in_force, keys):
                self._values[keys] = value
                is_plain = carried.origin in ("", name)
                lines.append(Line("set", wanted if is_plain else f"{wanted}  ({carried.origin})"))

    def _tunes_what_runs(self, keys: Keys) -> bool:
        """A plugin's defaults must not retune a feature that the person already has on."""
        return keys[-1] != "enabled" and _at(self._in_force, (*keys[:-1], "enabled")) is True

    def _add_rules(self, rules: list[Any], written: list[Any], lines: list[Line]) -> None:
        known = [Rule.model_validate(rule) for rule in [*written, *self._values.get(RULES, [])]]
        if new := [rule for rule in rules if Rule.model_validate(rule) not in known]:
            self._values[RULES] = new + self._values.get(RULES, [])
            lines += (Line("set", f"rule {_shown(rule)}") for rule in new)

    def _has_its_judge(self, translation: Translation) -> bool:
        provider = self._values.get(PROVIDER, self._in_force.get("provider"))
        if own := translation.settings.get(PROVIDER):
            return bool(own.value == provider)
        return PROVIDER not in translation.mentioned and provider is None

    def _written_in(self, settings: Settings) -> dict[str, Any]:
        table: Settings | Project = settings
        if self._project:
            here = (t for f, t in settings.projects.items() if real_path(f) == self._project)
            table = next(here, Project())
        return table.model_dump(by_alias=True, exclude_unset=True)

    def _in_force_under(self, settings: Settings) -> dict[str, Any]:
        values = settings.model_dump(by_alias=True)
        if self._project:
            values |= settings.for_project(self._project).model_dump(by_alias=True)
        return values


def _precedence(keys: Keys, carried: Carried) -> tuple[bool, ...]:
    """A feature that any plugin gave stays on; a choice beats a default; a model needs a judge."""
    switches_on = keys[-1] == "enabled" and carried.value is True
    return keys != PROVIDER, not switches_on, not carried.origin


def _remarks(
    translation: Translation,
    outcome: dict[str, Any],
    written: dict[str, Any],
    environment: Mapping[str, str],
) -> list[Line]:
    lines = [Line("left out", text) for text in translation.left_out]
    for name, theirs in translation.found.plugin.defaults.items():
        keys = dotted(name)
        is_chosen = keys in translation.mentioned or _at(written, keys) is not _ABSENT
        if not is_chosen and (ours := _at(outcome, keys)) != theirs:
            now = _WHEN_UNSET.get(keys, "unset") if ours is None else _shown(ours)
            lines.append(Line("differs", f"{name} is {now}; its default was {_shown(theirs)}"))
    notes = list(translation.notes)
    if not outcome["approvals"]["enabled"] and ("approvals",) in translation.mentioned:
        notes.append("With approvals off, jevtui stops no command.")
    if _ESCALATES in translation.settings and _at(outcome, _ESCALATES):
        notes.append("Its thresholds cover commands and edits only after `install --no-review`.")
        if not (outcome["provider"] or outcome["fallbackModel"]):
            notes.append("It names no judge. Until you set one, what OpenCode allows is held.")
    if MODEL in translation.settings and outcome["model"] == "jev-1.13-free":
        notes.append("OpenCode keeps that model for its own clients. jev-1.13 is the paid one.")
    provider = translation.settings.get(PROVIDER)
    if provider and provider.value == outcome["provider"]:
        is_typesafe = "typesafe" in provider.value
        if environment.get("TYPESAFE_API_KEY") and not is_typesafe:
            notes.append("TYPESAFE_API_KEY goes to no other company's deployment.")
    return lines + [Line("note", text) for text in notes]


def _at(values: Any, keys: Keys) -> Any:
    for key in keys:
        values = values.get(key, _ABSENT) if isinstance(values, dict) else _ABSENT
    return values


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
