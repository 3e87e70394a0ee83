"""Puts the plugin where both versions of OpenCode load it, and takes it away again."""

import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from jevtui.errors import JevtuiError
from jevtui.files import read_exactly, replace_whole
from jevtui.jsonc import Document
from jevtui.locations import Locations, loader_of
from jevtui.opencode.config import (
    OWN_KEY_SUFFIX,
    REVIEWED_ACTIONS,
    RULE_LIST,
    RULE_OBJECT,
    ConfigChange,
    config_file,
    lacking,
    with_rules_first,
    without_rules,
)
from jevtui.opencode.terminal_config import TERMINAL_CONFIG, add_terminal_half, remove_terminal_half

REVIEW_RULES = [{"action": action, "resource": "*", "effect": "ask"} for action in REVIEWED_ACTIONS]
_REVIEW_RULES_UNDER = {
    RULE_LIST: REVIEW_RULES,
    RULE_OBJECT: [
        rule | {"action": rule["action"] + OWN_KEY_SUFFIX}
        for rule in [REVIEW_RULES[0] | {"action": "bash"}, *REVIEW_RULES]
    ],
}
LOADER = """\
// Written by `jevtui install`. OpenCode 1 loads files here but no folders, so this leads it to
// the plugin. OpenCode 2 loads the folder itself, and of this file only calls `setup`.
export default {
  id: "jevtui-opencode-1",
  server: async (...given) => (await import("./jevtui/index.js")).default.server(...given),
  setup() {},
}
"""
_RECEIPT = "installation.json"
# OpenCode 1 adds `$schema` to a config that lacks it.
_NOTHING_LEFT = re.compile(r'\s*(\{\s*("\$schema": "https://opencode.ai/config.json",?\s*)?\}\s*)?')


class Receipt(BaseModel):
    """Read by the plugin, and by `uninstall` to undo exactly what was done."""

    command: list[str]
    rules: list[dict[str, str]] = []
    config: Path | None = None
    key: str = RULE_LIST
    added_key: bool = False
    added_object: bool = False
    added_file: bool = False


@dataclass(frozen=True)
class InstallPlan:
    folder: Path
    receipt: Receipt
    change: ConfigChange | None
    note: str = ""
    # The change empties a config that an earlier install made.
    drops_config: bool = False

    def destination(self, locations: Locations) -> str:
        terminal_config = locations.abbreviate(locations.opencode_config / TERMINAL_CONFIG)
        return (
            f"The plugin goes in {locations.abbreviate(self.folder)}.\n"
            f"It is also listed in {terminal_config}, so that OpenCode 1 can show held requests."
        )

    def apply(self) -> Path | None:
        """Returns the backup of OpenCode's config, if one was made."""
        # Before the config, so that a folder that cannot be written leaves no rules behind.
        receipt = self.folder / _RECEIPT
        was_there, earlier = self.folder.exists(), read_exactly(receipt)
        replace_whole(receipt, self.receipt.model_dump_json(indent=2))
        try:
            backup = self.change.write(self.change.path.parent) if self.change else None
        except JevtuiError:
            if was_there:
                replace_whole(receipt, earlier)
            else:
                shutil.rmtree(self.folder)
            raise
        if self.change and self.drops_config:
            self.change.path.resolve().unlink()
        for path, source in plugin_files(self.folder).items():
            if read_exactly(path) != source:
                replace_whole(path, source)
        try:
            add_terminal_half(self.folder.parents[1])
        except JevtuiError as error:
            raise JevtuiError(
                f"{error}\nThe plugin is installed, but OpenCode 1 will not show its holds. "
                "Mend that file and install again."
            ) from error
        return backup


def plugin_files(folder: Path) -> dict[Path, str]:
    """The entry points come last: a running OpenCode loads the plugin as soon as one appears."""
    shipped = Path(__file__).parents[1] / "plugin"
    scripts = sorted(shipped.rglob("*.js"), key=lambda file: file == shipped / "index.js")
    sources = {folder / file.relative_to(shipped): read_exactly(file) for file in scripts}
    return sources | {loader_of(folder): LOADER}


def read_receipt(locations: Locations) -> Receipt | None:
    try:
        receipt = Receipt.model_validate_json(read_exactly(locations.plugin / _RECEIPT))
    except ValidationError:
        return None
    # Renamed to `.jsonc`, or come along with the person's dotfiles to another home.
    if receipt.config and not receipt.config.exists():
        receipt.config = config_file(locations.opencode_config)
    return receipt


def plan_install(locations: Locations, *, review: bool) -> InstallPlan:
    command = [sys.executable, "-P", "-m", "jevtui", "engine", "start"]
    earlier = read_receipt(locations) or Receipt(command=command)
    if not review:
        change = _removal(earlier)
        drops = _empties_own_file(change, earlier)
        return InstallPlan(locations.plugin, Receipt(command=command), change, drops_config=drops)
    path = earlier.config if earlier.config and earlier.config.exists() else None
    document = Document.read(path or config_file(locations.opencode_config))
    if not (path and earlier.key in document.value):
        # A config that has the list is OpenCode 2's alone, and its owner looks for rules there.
        key = RULE_LIST if RULE_LIST in document.value else RULE_OBJECT
        earlier = Receipt(command=command, key=key)
    receipt = earlier.model_copy(update={"command": command})
    wanted = _REVIEW_RULES_UNDER[receipt.key]
    if not (missing := lacking(document, receipt.key, wanted)):
        note = (
            f"{locations.abbreviate(document.path)} gets no review rules: "
            'its `"permission": "allow"` would outrank them. Remove that and install again.'
        )
        allows_all = document.value.get(RULE_OBJECT) == "allow"
        return InstallPlan(locations.plugin, receipt, None, note if allows_all else "")
    receipt.rules = [rule for rule in wanted if rule in missing or rule in earlier.rules]
    receipt.config = document.path
    receipt.added_key |= receipt.key not in document.value
    receipt.added_object |= document.is_blank
    receipt.added_file |= not document.path.exists()
    after = with_rules_first(document, receipt.key, missing).text
    return InstallPlan(locations.plugin, receipt, ConfigChange(document.path, document.text, after))


def is_installed_in_part(locations: Locations) -> bool:
    return locations.plugin.exists() or loader_of(locations.plugin).exists()


def uninstall(locations: Locations) -> ConfigChange | None:
    receipt = read_receipt(locations)
    change = _removal(receipt) if receipt else None
    try:
        # OpenCode 1 skips a config that it cannot read, so there is nothing in it to switch off.
        with suppress(JevtuiError):
            remove_terminal_half(locations.opencode_config)
        if change and receipt and _empties_own_file(change, receipt):
            change.path.resolve().unlink()
        elif change:
            replace_whole(change.path, change.after)
        loader_of(locations.plugin).unlink(missing_ok=True)
        if locations.plugin.exists():
            shutil.rmtree(locations.plugin)
    except OSError as error:
        raise JevtuiError(f"{error.filename} cannot be removed: {error.strerror}.") from error
    return change


def _empties_own_file(change: ConfigChange | None, receipt: Receipt) -> bool:
    return bool(change and receipt.added_file and _NOTHING_LEFT.fullmatch(change.after))


def _removal(receipt: Receipt) -> ConfigChange | None:
    if not receipt.config:
        return None
    before = Document.read(receipt.config)
    after = without_rules(before, receipt.key, receipt.rules)
    if receipt.added_key:
        after = after.without_empty(receipt.key)
    if receipt.added_object and not after.value:
        after = Document(after.path, re.sub(r"(?m)^(\ufeff?)\{\s*\}\r?\n\Z", r"\1", after.text))
    return ConfigChange(before.path, before.text, after.text) if after != before else None
