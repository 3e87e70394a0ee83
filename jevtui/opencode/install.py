"""Puts the plugin where OpenCode loads it, and takes it away again."""

import difflib
import shutil
import sys
import time
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel, ValidationError

from jevtui.errors import JevtuiError
from jevtui.files import read_exactly, replace_whole
from jevtui.locations import Locations
from jevtui.opencode.config import config_file, rules_in, with_rules_first, without_rules
from jevtui.secrets.values import scrub

REVIEW_RULES = [
    {"action": action, "resource": "*", "effect": "ask"}
    for action in ("shell", "edit", "external_directory")
]
_RECEIPT = "installation.json"


class Receipt(BaseModel):
    """Read by the plugin, and by `uninstall` to undo exactly what was done."""

    command: list[str]
    rules: list[dict[str, str]] = []
    config: Path | None = None
    added_key: bool = False
    added_file: bool = False


@dataclass(frozen=True)
class ConfigChange:
    path: Path
    before: str
    after: str

    @property
    def diff(self) -> list[str]:
        # The config may hold a key, which has no place on the screen.
        old, new = scrub(self.before).splitlines(), scrub(self.after).splitlines()
        return list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]


@dataclass(frozen=True)
class InstallPlan:
    folder: Path
    receipt: Receipt
    change: ConfigChange | None

    def apply(self) -> Path | None:
        """Returns the backup of OpenCode's config, if one was made."""
        backup = _write_config(self.change) if self.change else None
        # The entry point comes last: a running OpenCode loads the plugin as soon as it appears.
        replace_whole(self.folder / _RECEIPT, self.receipt.model_dump_json(indent=2))
        for name, source in sorted(
            plugin_sources().items(), key=lambda item: item[0] == "index.js"
        ):
            if read_exactly(self.folder / name) != source:
                replace_whole(self.folder / name, source)
        return backup


def plugin_sources() -> dict[str, str]:
    return {
        file.name: file.read_text(encoding="utf-8")
        for file in (files("jevtui") / "plugin").iterdir()
        if file.name.endswith(".js")
    }


def read_receipt(locations: Locations) -> Receipt | None:
    try:
        return Receipt.model_validate_json(read_exactly(locations.plugin / _RECEIPT))
    except ValidationError:
        return None


def plan_install(locations: Locations, *, review: bool) -> InstallPlan:
    command = [sys.executable, "-P", "-m", "jevtui", "engine", "start"]
    earlier = read_receipt(locations) or Receipt(command=command)
    receipt = earlier.model_copy(update={"command": command})
    if not review:
        return InstallPlan(locations.plugin, Receipt(command=command), _removal(earlier))
    path = earlier.config if earlier.config and earlier.config.exists() else None
    path = path or config_file(locations.opencode_config)
    text = read_exactly(path)
    existing = rules_in(text, path)
    missing = [rule for rule in REVIEW_RULES if rule not in (existing or [])]
    if not missing:
        return InstallPlan(locations.plugin, receipt, None)
    receipt.rules = [rule for rule in REVIEW_RULES if rule in missing or rule in earlier.rules]
    receipt.config = path
    receipt.added_key |= existing is None
    receipt.added_file |= not path.exists()
    change = ConfigChange(path, text, with_rules_first(text, missing, path))
    return InstallPlan(locations.plugin, receipt, change)


def uninstall(locations: Locations) -> ConfigChange | None:
    receipt = read_receipt(locations)
    change = _removal(receipt) if receipt else None
    if change and receipt and receipt.added_file and "".join(change.after.split()) == "{}":
        change.path.unlink()
    elif change:
        replace_whole(change.path, change.after)
    try:
        shutil.rmtree(locations.plugin)
    except OSError as error:
        raise JevtuiError(f"{locations.plugin} cannot be removed: {error.strerror}.") from error
    return change


def _removal(receipt: Receipt) -> ConfigChange | None:
    if not receipt.config:
        return None
    text = read_exactly(receipt.config)
    after = without_rules(text, receipt.rules, receipt.config, drop_key=receipt.added_key)
    return ConfigChange(receipt.config, text, after) if after != text else None


def _write_config(change: ConfigChange) -> Path | None:
    if read_exactly(change.path) != change.before:
        raise JevtuiError(f"{change.path} changed in the meantime. Try again.")
    backup = None
    if change.path.exists():
        backup = change.path.with_name(f"{change.path.name}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
        try:
            shutil.copy2(change.path, backup)
        except OSError as error:
            raise JevtuiError(f"{backup}: cannot be written: {error.strerror}.") from error
    replace_whole(change.path, change.after)
    return backup
