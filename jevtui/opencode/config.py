"""jevtui's rules in OpenCode's config, and changing that file safely."""

import difflib
import itertools
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from jevtui.errors import JevtuiError
from jevtui.files import read_exactly, replace_whole
from jevtui.jsonc import Document
from jevtui.locations import opencode_configs
from jevtui.secrets.values import scrub
from jevtui.settings.models import action_meant_by

HostRule = Mapping[str, str]
REVIEWED_ACTIONS = ("shell", "edit", "external_directory")
# OpenCode 1 refuses to start on a config that has the list. Both versions read the object.
RULE_LIST, RULE_OBJECT = "permissions", "permission"
# `bash *` matches `bash` alone, as `bash` does. But OpenCode 1 merges its files key by key, so a
# key shared with a project's config would move that project's rules up, ahead of its own `*`.
OWN_KEY_SUFFIX = " *"
SECRET_NAME = re.compile(r"(?i)key$|token$|secret$|passw|authorization|credential|cookie")
_STRING_MEMBER = re.compile(r"""([\w-]{1,80})(["']?\s*:\s*)("(?:[^"\\\n]|\\.)*+"|'[^'\n]*')""")
_URL_EXTRAS = re.compile(r"""(://(?=[^\s"'/]{1,500}@)|://[^\s"'?]{1,500}\?)[^\s"']+""")


def config_file(folder: Path) -> Path:
    """The first file that both versions read, so that rules in it come before all others."""
    plain, commented = opencode_configs(folder)
    return commented if commented.exists() and not plain.exists() else plain


def unreviewed_actions(folder: Path, laid_over: Sequence[Path] = ()) -> list[str]:
    """Those that the config lets run unasked, unless a narrower rule says otherwise."""
    effects = dict.fromkeys(REVIEWED_ACTIONS, "allow")
    for document in map(Document.read, [*opencode_configs(folder), *laid_over]):
        for rule in _rules_under(RULE_OBJECT, document) + _rules_under(RULE_LIST, document):
            match rule:
                case {"action": str(name), "resource": "*", "effect": {"*": effect} | str(effect)}:
                    pattern = action_meant_by(name.removesuffix(OWN_KEY_SUFFIX))
                    effects |= {each: effect for each in effects if fnmatchcase(each, pattern)}
    return [action for action, effect in effects.items() if effect == "allow"]


def lacking(document: Document, key: str, rules: Sequence[HostRule]) -> list[HostRule]:
    existing = _rules_under(key, document)
    if key == RULE_LIST:
        return [rule for rule in rules if rule not in existing]
    # One word for everything, as in `"permission": "allow"`, would outrank any rule before it.
    written = document.value.get(key, {})
    return [rule for rule in rules if isinstance(written, dict) and rule["action"] not in written]


def with_rules_first(document: Document, key: str, rules: Sequence[HostRule]) -> Document:
    if key == RULE_LIST:
        return document.with_first(key, rules)
    return document.with_first(key, {rule["action"]: rule["effect"] for rule in rules})


def without_rules(document: Document, key: str, rules: Sequence[HostRule]) -> Document:
    """Remove the first occurrence of each rule."""
    for rule in rules:
        if rule in (existing := _rules_under(key, document)):
            member = existing.index(rule) if key == RULE_LIST else rule["action"]
            document = document.without(key, member)
    return document


def _rules_under(key: str, document: Document) -> list[Any]:
    if key not in document.value:
        return []
    match written := document.value[key]:
        case list() if key == RULE_LIST:
            return written
        case str() if key == RULE_OBJECT:
            return [{"action": a, "resource": "*", "effect": written} for a in REVIEWED_ACTIONS]
        case dict() if key == RULE_OBJECT:
            return [{"action": k, "resource": "*", "effect": v} for k, v in written.items()]
    kind = "a list" if key == RULE_LIST else "an object"
    raise JevtuiError(f"{document.path}: {key} should be {kind} of rules.")


def _without_secrets(text: str) -> str:
    """For the screen. A key can have any shape, so the name that it stands under counts too."""

    def hide(member: re.Match[str]) -> str:
        return f'{member[1]}{member[2]}"[REDACTED]"' if SECRET_NAME.search(member[1]) else member[0]

    return scrub(_URL_EXTRAS.sub(r"\1[REDACTED]", _STRING_MEMBER.sub(hide, text)))


@dataclass(frozen=True)
class ConfigChange:
    path: Path
    before: str
    after: str

    @property
    def diff(self) -> list[str]:
        old, new = (_without_secrets(text).splitlines() for text in (self.before, self.after))
        return list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]

    def write(self, backups: Path) -> Path | None:
        """Returns the copy that was made in the folder `backups`, if there was a file to copy."""
        if read_exactly(self.path) != self.before:
            raise JevtuiError(f"{self.path} changed in the meantime. Try again.")
        backup = self._back_up(backups) if self.path.exists() else None
        try:
            replace_whole(self.path, self.after)
        except JevtuiError:
            if backup:
                backup.unlink()
            raise
        return backup

    def _back_up(self, folder: Path) -> Path:
        stem = f"{self.path.name}.{time.strftime('%Y%m%d-%H%M%S')}"
        names = (folder / f"{stem}{f'-{n}' if n else ''}.bak" for n in itertools.count())
        backup = next(name for name in names if not name.exists())
        try:
            shutil.copy2(self.path, backup)
        except OSError as error:
            raise JevtuiError(f"{backup}: cannot be written: {error.strerror}.") from error
        return backup
