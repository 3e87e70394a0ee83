"""OpenCode's own terminals, each showing the holds of its sessions and taking their answers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from jevtui.engine.card_text import body_of
from jevtui.engine.terminal_card import TerminalCard
from jevtui.engine.waiting import WaitingRequest
from jevtui.errors import JevtuiError
from jevtui.features.feature import Services
from jevtui.features.inbox import Entry
from jevtui.processes import require_persons_opencode, require_terminal_of
from jevtui.protocol.messages import Answer, Card, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.protocol.terminal import Press, Pressed, Sheet, View


@dataclass
class _Terminal:
    view: View
    shown: TerminalCard | None = None
    sent: Sheet | None = None


class Terminals:
    def __init__(self, services: Services, answer: Callable[[Answer], Awaitable[object]]) -> None:
        self._services, self._inbox, self._answer = services, services.inbox, answer
        self._terminals: dict[Caller, _Terminal] = {}
        self._inbox.on_change.append(self._refresh)
        self.methods = {
            "terminal.attach": Method(View, self._attach),
            "terminal.press": Method(Press, self._press),
        }

    def disconnected(self, client: Caller) -> None:
        if self._terminals.pop(client, None):
            self._refresh()

    async def _attach(self, client: Caller, view: View) -> None:
        require_persons_opencode(client.pid)
        if not client.is_closed:
            self._terminals.setdefault(client, _Terminal(view)).view = view
            self._refresh()

    async def _press(self, client: Caller, press: Press) -> Pressed:
        terminal = self._terminals.get(client)
        shown = terminal.shown if terminal else None
        if not shown or shown.ticket != press.ticket:
            raise JevtuiError("That card is no longer on show: it may have been answered.")
        choice = shown.press(press)
        if choice == "ask why":
            self._refresh()
            return Pressed(asks="Deny with a reason")
        try:
            if choice:
                await self._answer(
                    Answer(id=shown.card.id, choice=choice, reason=press.reason or "")
                )
        finally:
            self._refresh()
        return Pressed()

    def _refresh(self) -> None:
        if not self._terminals:
            self._inbox.set_attended_cards(set())
            return
        holds = [entry for entry in self._inbox.waiting if _is_a_hold(entry)]
        attended, waiting = set(), {}
        for client, terminal in self._terminals.items():
            own = waiting[client] = [each for each in holds if each.tree in terminal.view.sessions]
            terminal.shown = self._first(client, terminal, own[0]) if own else None
            if terminal.shown and not terminal.shown.refusal:
                attended |= {entry.card.id for entry in own}
        # Before they are drawn, because it moves their deadlines.
        self._inbox.set_attended_cards(attended)
        for client, terminal in self._terminals.items():
            others = len(waiting[client]) - 1
            sheet = terminal.shown.sheet(terminal.view, others=others) if terminal.shown else None
            if sheet != terminal.sent:
                terminal.sent = sheet
                client.notify("terminal.show", {"sheet": sheet})

    def _first(self, client: Caller, terminal: _Terminal, entry: Entry) -> TerminalCard:
        card, shown = entry.card, terminal.shown
        assert isinstance(card, Card)
        body = body_of(card, self._services.locations)
        if shown and shown.card.id == card.id:
            shown.update(card, body)
            return shown
        return TerminalCard(card, body, self._refusal(client, entry))

    def _refusal(self, client: Caller, entry: Entry) -> str:
        session = self._services.sessions.of(Origin(workspace="/", session=entry.tree))
        try:
            require_terminal_of(entry.owner.pid, client.pid, session.prompted_at)
        except JevtuiError as error:
            return str(error)
        return ""


def _is_a_hold(entry: Entry) -> bool:
    """An ask, and a question, have a prompt of OpenCode's own."""
    is_ask = isinstance(entry, WaitingRequest) and entry.is_at_host_prompt
    return isinstance(entry.card, Card) and not is_ask
