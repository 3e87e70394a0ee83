"""What waits for the person, in as few words as a notification or a status bar has room for."""

from jevtui.protocol.messages import Message


class Headline(Message):
    """One card. Its text is a single line, scrubbed, and with no control characters."""

    id: str
    kind: str
    # held, asked, or the card's kind.
    state: str
    project: str
    session: str
    text: str


class Alert(Message):
    """Cards that have begun to wait."""

    title: str
    text: str
    cards: list[Headline]
    # The setting `notify.terminal`.
    terminal: str
