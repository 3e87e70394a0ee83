"""The changes that can be made to the config file. A `project` of None is the file's top level."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from jevtui.protocol.messages import AbsolutePath, AllowRule, Message


class SetValues(Message):
    kind: Literal["set"] = "set"
    # By dotted key. Each value is read as TOML, or else taken as a string.
    values: dict[str, str] = Field(default_factory=dict)
    # The keys that go back to their defaults.
    unset: tuple[str, ...] = ()
    project: AbsolutePath | None = None


class SetTrust(Message):
    kind: Literal["trust"] = "trust"
    project: AbsolutePath
    trusted: bool = True


class AddRules(Message):
    kind: Literal["addRules"] = "addRules"
    project: AbsolutePath
    rules: tuple[AllowRule, ...]


class RemoveRule(Message):
    kind: Literal["removeRule"] = "removeRule"
    # As the config spells it, which may be with `~`.
    project: str | None = None
    rule: dict[str, JsonValue]


class Change(Message):
    """The file's whole text, which every edit returns. As an edit, `before` must still hold."""

    kind: Literal["replace"] = "replace"
    before: str
    after: str

    @property
    def undoing(self) -> "Change":
        return Change(before=self.after, after=self.before)


Edit = SetValues | SetTrust | AddRules | RemoveRule | Change


class EditRequest(Message):
    edit: Annotated[Edit, Field(discriminator="kind")]
