"""What the dashboard needs to know about a card of any kind."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from textual.app import App
from textual.content import Content

from jevtui.protocol.cards import AnyCard
from jevtui.text import elide, one_line
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.widgets.verdict import Fact

Source = TypeVar("Source", bound=AnyCard)
# A card is late once its call has stopped waiting.
State = Literal["ask", "hold", "late"]


class Waiting(ABC, Generic[Source]):
    """A key that Live binds to `card('deny')` calls `do_deny(app)`, if the kind has that method.

    It runs in a worker, so it can wait for a dialog. A `JevtuiError` is shown to the person.
    """

    # What the person is told after a key that this kind has no method for.
    OTHER_KEY = "That key does nothing on this card."

    def __init__(self, source: Source, context: Context) -> None:
        self.source, self.context = source, context
        self.id, self.session = source.id, source.session
        # All the cards on show, this one included.
        self.queue: Collection[Waiting[Any]] = ()

    @property
    @abstractmethod
    def project(self) -> str: ...

    @property
    def state(self) -> State:
        return "ask"

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def line(self) -> Content:
        """What it is about, for the list of cards and for a notification."""

    @property
    @abstractmethod
    def keys(self) -> list[tuple[str, str]]:
        """Each key with its label."""

    @abstractmethod
    def blocks(self, width: int) -> list[Content]:
        """The card's body."""

    async def act(self, action: str, app: App[Any]) -> None:
        if method := getattr(self, f"do_{action}", None):
            await method(app)
        else:
            app.notify(self.OTHER_KEY)

    def origin(self, task: str, folder: Path, width: int) -> list[Fact]:
        return [
            ("Task", marks.plain(elide(one_line(task), max(3 * width - 30, 40)))),
            ("In", marks.plain(self.context.locations.abbreviate(folder))),
        ]
