"""Text that is laid out again only when it has to be."""

from textual.content import Content
from textual.widgets import Static


class Note(Static):
    """Takes no room while it is empty."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._text = Content("")
        self.display = False

    def show(self, text: Content) -> None:
        if not text.is_same(self._text):
            self._text, self.display = text, bool(text)
            is_as_high = self.size.width and (
                text.get_height({}, self.size.width) == self.size.height
            )
            self.update(text, layout=not is_as_high)
