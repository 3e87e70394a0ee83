"""The messages about commands that run contained."""

from typing import Literal

from jevtui.protocol.messages import AbsolutePath, Card, Message, Origin


class Launch(Origin):
    """How the host was about to start a command that is to be contained."""

    shell: str
    environment: dict[str, str]


class ShellChoice(Message):
    """What a host that has one shell for all calls would choose it from."""

    workspace: AbsolutePath
    # In the host's config.
    configured: str = ""
    environment: dict[str, str]


class ChangedFile(Message):
    action: Literal["create", "edit", "delete"]
    path: str
    # Why it needs the person. Empty for an ordinary change.
    concern: str = ""


class Review(Card):
    """A contained command's changes, which are applied or dropped as a whole."""

    kind: Literal["changes"] = "changes"  # type: ignore[assignment]
    # Those with a concern come first.
    files: tuple[ChangedFile, ...]
    # How many more there are: ordinary changes, build output and caches; and those of concern.
    unlisted: int = 0
    unlisted_concerns: int = 0

    @property
    def needs_confirming(self) -> bool:
        return True
