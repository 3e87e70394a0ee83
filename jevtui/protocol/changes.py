"""The messages about what calls have changed, and about undoing that."""

from typing import Literal

from pydantic import Field

from jevtui.protocol.messages import AbsolutePath, Message

ItemKind = Literal["file", "folder", "ref", "stash", "index"]
# `skipped` is build output, which was not saved. `restored` is as it was before the call.
ItemState = Literal["undoable", "changed since", "restored", "skipped"]


class ChangeQuery(Message):
    limit: int = Field(default=200, ge=1, le=10_000)


class ChangeChoice(Message):
    """A change by its id or by its call, and else the newest."""

    id: str = ""
    session: str = ""
    call: str = ""
    # Only the files at or under these paths, or only the item with this number.
    paths: tuple[AbsolutePath, ...] = ()
    item: int | None = Field(default=None, ge=0)


class ChangeSummary(Message):
    id: str
    time: int
    session: str
    # The session that the person types in, which differs for a subagent's call.
    tree: str
    call: str
    project: str
    subject: str
    # Relative to the project, if they are in it. Branches and stashes are named as git names them.
    paths: list[str]
    # How many more there are.
    more: int = 0
    is_undone: bool = False
    # The change that this one took back.
    undoes: str | None = None


class ChangedItem(Message):
    number: int
    name: str
    kind: ItemKind
    happened: Literal["added", "changed", "deleted"]
    state: ItemState

    @property
    def label(self) -> str:
        return f"{self.name}/" if self.kind == "folder" else self.name

    @property
    def undo_does(self) -> str:
        if self.state == "skipped":
            return "not saved"
        return {"added": "remove", "changed": "restore", "deleted": "bring back"}[self.happened]


class ChangeDetails(Message):
    change: ChangeSummary
    items: list[ChangedItem]
    more: int = 0
    # Whether the call was seen to end. If not, a later change cannot be told from its own.
    is_finished: bool


class UndoResult(Message):
    restored: int
    # The change that takes this undo back.
    redo: str | None
    # For each name that could not be restored, the cause.
    failures: dict[str, str]
