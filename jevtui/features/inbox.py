"""All that waits for the person, as cards of any kind."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from jevtui.errors import JevtuiError
from jevtui.features.activity import now_ms
from jevtui.protocol.cards import AnyCard, topic_of
from jevtui.protocol.messages import Answer, Card, Closed, Decider, Notice, Verdict
from jevtui.protocol.methods import Caller
from jevtui.settings.models import HoldTimeout
from jevtui.text import elide, one_line

# For one client. Past it, the card that has waited longest is withdrawn.
MAX_WAITING = 500


class Entry(ABC):
    """A card, with the feature's code for the ways in which it can end unanswered."""

    card: AnyCard
    # The plugin whose call waits.
    owner: Caller
    # The session whose terminal shows it: for a subagent's card, the one that the person types in.
    tree: str

    @property
    def is_waiting(self) -> bool:
        """A card can stay on show after its call has stopped waiting."""
        return True

    @property
    def timeout(self) -> HoldTimeout | None:
        """None if it waits for as long as it takes."""
        return None

    @abstractmethod
    def withdraw(self, by: Decider, note: str) -> None:
        """End it and close its card: nobody waits for the answer any more."""

    def time_out(self) -> None:
        self.withdraw("fail", "Nobody answered.")


class Answerable(Entry):
    """A feature's card that the person approves or denies as they do a request."""

    @abstractmethod
    def answer(self, answer: Answer) -> Verdict: ...


_Kind = TypeVar("_Kind", bound=Entry)


class Inbox:
    def __init__(self, publish: Callable[[str, object], None]) -> None:
        self._publish = publish
        self._entries: dict[str, Entry] = {}
        self._opened: dict[str, int] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self.is_attended = False
        self._attended_cards: set[str] = set()
        # Each is told of every new card, once.
        self.on_open: list[Callable[[Entry], None]] = []
        # Each is called after a card has opened, changed or closed.
        self.on_change: list[Callable[[], None]] = []

    def __contains__(self, entry: Entry) -> bool:
        return self._entries.get(entry.card.id) is entry

    @property
    def cards(self) -> list[AnyCard]:
        return [entry.card for entry in self._entries.values()]

    @property
    def waiting(self) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.is_waiting]

    def entries(self, kind: type[_Kind]) -> list[_Kind]:
        return [entry for entry in self._entries.values() if isinstance(entry, kind)]

    def find(self, prefix: str) -> Entry:
        """Among the cards that are approved or denied."""
        cards = (card for card in self.cards if isinstance(card, Card))
        found = [self._entries[card.id] for card in cards if card.id.startswith(prefix)]
        if len(found) > 1:
            raise JevtuiError(f"Several requests start with {prefix}. Give more of the id.")
        if not found:
            raise JevtuiError(f"No request {prefix} is waiting: it may have been answered already.")
        return found[0]

    def show(self, entry: Entry) -> None:
        """Open a card, or show it again after it has changed."""
        card = entry.card
        if self._entries.setdefault(card.id, entry) is not entry:
            raise JevtuiError(f"Another card has the id {card.id}.")
        if card.id not in self._opened:
            self._opened[card.id] = now_ms()
            for listener in self.on_open:
                listener(entry)
        if not (entry.timeout and card.id in self._timers):
            self._set_deadline(entry)
        self._changed()
        self._publish(f"{topic_of(card)}.opened", card)

    def withdraw_excess(self, owner: Caller) -> None:
        for oldest in [each for each in self.waiting if each.owner is owner][:-MAX_WAITING]:
            oldest.withdraw("fail", f"Over {MAX_WAITING} requests waited at once.")

    def close(self, entry: Entry) -> None:
        if entry not in self:
            return
        card_id = entry.card.id
        del self._entries[card_id], self._opened[card_id]
        if timer := self._timers.pop(card_id, None):
            timer.cancel()
        self._publish(f"{topic_of(entry.card)}.closed", Closed(id=card_id))
        self._changed()

    def set_attended(self, is_attended: bool) -> None:
        """Whether someone is there to see the cards, which sets how long they wait."""
        if is_attended != self.is_attended:
            self.is_attended = is_attended
            for entry in self.waiting:
                self._set_deadline(entry)

    def set_attended_cards(self, ids: set[str]) -> None:
        """The same for single cards: those that someone can answer in the host's own terminal."""
        changed, self._attended_cards = ids ^ self._attended_cards, ids
        for entry in self.waiting if changed else ():
            if entry.card.id in changed:
                self._set_deadline(entry)

    def announce(self, entry: Entry, title: str) -> None:
        """Raise a toast in the host, unless its terminal shows the card itself."""
        card = entry.card
        if not isinstance(card, Card) or card.id in self._attended_cards:
            return
        where = "in the jevtui pane" if self.is_attended else "in `jevtui`"
        message = f"{elide(one_line(card.text), 80)}\n{one_line(card.verdict.reason)}\n"
        message += f"It waits for you. Answer {where}, or run: jevtui approve {card.id}"
        entry.owner.notify("notice", Notice(title=title, message=message, session=card.session))

    def _changed(self) -> None:
        for listener in self.on_change:
            listener()

    def _set_deadline(self, entry: Entry) -> None:
        card, timeout = entry.card, entry.timeout
        if earlier := self._timers.pop(card.id, None):
            earlier.cancel()
        card.deadline = None
        if not timeout:
            return
        seconds = timeout.attended - (now_ms() - self._opened[card.id]) / 1000
        if not (self.is_attended or card.id in self._attended_cards):
            # A dashboard that closes leaves the short wait, in which it can be opened again.
            seconds = min(seconds, timeout.unattended) if earlier else timeout.unattended
        card.deadline = now_ms() + int(seconds * 1000)
        self._timers[card.id] = asyncio.get_running_loop().call_later(seconds, entry.time_out)
