"""A request that waits for the person, from its card's opening to its closing."""

import asyncio
from collections.abc import Callable

from jevtui.features.activity import now_ms
from jevtui.features.call import Call
from jevtui.features.inbox import Entry, Inbox
from jevtui.features.sessions import GRANT_SECONDS, identity_of
from jevtui.protocol.messages import Card, Decider, Ending, Exposure, Verdict
from jevtui.settings.models import HoldTimeout

MAX_TIMED_OUT = 20


class WaitingRequest(Entry):
    card: Card

    def __init__(
        self,
        call: Call,
        card: Card,
        exposure: Exposure | None,
        inbox: Inbox,
        on_change: Callable[["WaitingRequest"], None],
    ) -> None:
        self.call, self.card, self.exposure, self.owner = call, card, exposure, call.caller
        self.tree = call.request.tree
        self._inbox, self._on_change = inbox, on_change
        # An ask stays at the host's prompt, even if fresh facts then make it a hold.
        self.is_at_host_prompt = call.plan.effect == "ask"
        self.ended: asyncio.Future[Verdict] = asyncio.Future()

    @property
    def verdict(self) -> Verdict:
        return self.card.verdict

    @property
    def is_waiting(self) -> bool:
        return not self.verdict.ending

    @property
    def timeout(self) -> HoldTimeout | None:
        if self.is_at_host_prompt or not self.is_waiting:
            return None
        return self.call.facts.project.approvals.hold_timeout

    def open(self) -> None:
        for earlier in self._timed_out():
            if identity_of(earlier.call.request) == identity_of(self.call.request):
                self._inbox.close(earlier)
        self.update(self.call, self.card)
        self._inbox.withdraw_excess(self.owner)

    def update(self, call: Call, card: Card) -> None:
        card.deadline, card.evidence = self.card.deadline, self.card.evidence
        self.call, self.card = call, card
        self._inbox.show(self)
        self._on_change(self)

    def withdraw(self, by: Decider, note: str) -> None:
        self.end("withdrawn", by, note)

    def time_out(self) -> None:
        self.end("timeout", self.verdict.by)

    def end(self, ending: Ending, by: Decider, note: str = "") -> None:
        before = self.verdict
        # A grant lets the next try run; this one was denied all the same.
        runs = ending == "approved" and before.ending != "timeout"
        self.card.verdict = before.model_copy(
            update={
                "effect": "allow" if runs else "deny",
                "by": by,
                "waited_as": before.waited_as or before.effect,
                "raised_by": before.raised_by or before.by,
                "ending": ending,
                "ended": now_ms(),
                "note": note,
            }
        )
        self._on_change(self)
        if not self.ended.done():
            self.ended.set_result(self.verdict)
        if ending != "timeout":
            self._inbox.close(self)
            return
        self._inbox.show(self)
        asyncio.get_running_loop().call_later(GRANT_SECONDS, self._inbox.close, self)
        for oldest in self._timed_out()[:-MAX_TIMED_OUT]:
            self._inbox.close(oldest)

    def _timed_out(self) -> list["WaitingRequest"]:
        return [each for each in self._inbox.entries(WaitingRequest) if each.card.timed_out]
