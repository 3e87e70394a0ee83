"""The requests that wait for the person, from their card's opening to its closing."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from jevtui.engine.feed import Feed
from jevtui.errors import JevtuiError
from jevtui.features.activity import now_ms
from jevtui.features.approvals.ladder import Ladder
from jevtui.protocol.messages import (
    ApprovalRequest,
    Card,
    Closed,
    Decider,
    Ending,
    Exposure,
    Verdict,
)
from jevtui.protocol.methods import Caller

# How long a hold that timed out can be granted, and how long the grant then lasts.
GRANT_SECONDS = 3600
MAX_TIMED_OUT = 20
# For one client. Past it, the request that has waited longest is withdrawn.
MAX_WAITING = 500


@dataclass(eq=False)
class Wait:
    card: Card
    ladder: Ladder
    owner: Caller
    exposure: Exposure | None
    is_liftable: bool
    ended: asyncio.Future[Verdict] = field(default_factory=asyncio.Future)
    timer: asyncio.TimerHandle | None = None

    @property
    def verdict(self) -> Verdict:
        return self.card.verdict


class Grant(NamedTuple):
    until: float
    exposure: Exposure | None


class Holds:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._waits: dict[str, Wait] = {}
        self._grants: dict[object, Grant] = {}

    @property
    def all(self) -> list[Wait]:
        return list(self._waits.values())

    @property
    def waiting(self) -> list[Wait]:
        return [wait for wait in self._waits.values() if not wait.card.timed_out]

    @property
    def is_empty(self) -> bool:
        return not self._waits and all(end < time.time() for end, _ in self._grants.values())

    def find(self, prefix: str) -> Wait:
        found = [wait for wait_id, wait in self._waits.items() if wait_id.startswith(prefix)]
        if len(found) > 1:
            raise JevtuiError(f"Several requests start with {prefix}. Give more of the id.")
        if not found:
            raise JevtuiError(f"No request {prefix} is waiting: it may have been answered already.")
        return found[0]

    def open(self, wait: Wait) -> None:
        for earlier in self.all:
            if earlier.card.timed_out and _identity(earlier) == _identity(wait):
                self._close(earlier)
        self._waits[wait.verdict.id] = wait
        self._set_deadline(wait)
        self._feed.publish("card.opened", wait.card)
        self.record(wait)
        for oldest in [each for each in self.waiting if each.owner is wait.owner][:-MAX_WAITING]:
            self.end(oldest, "withdrawn", "fail", f"Over {MAX_WAITING} requests waited at once.")

    def end(self, wait: Wait, ending: Ending, by: Decider, note: str = "") -> None:
        before = wait.verdict
        if before.ending == "timeout" and ending == "approved":
            self._grants = {key: g for key, g in self._grants.items() if g.until > time.time()}
            self._grants[_identity(wait)] = Grant(time.time() + GRANT_SECONDS, wait.exposure)
        elif before.ending == "timeout" and ending == "denied":
            self._grants.pop(_identity(wait), None)
        wait.card.verdict = before.model_copy(
            update={
                # A grant lets the next try run; this one was denied all the same.
                "effect": "allow"
                if ending == "approved" and before.ending != "timeout"
                else "deny",
                "by": by,
                "waited_as": before.waited_as or before.effect,
                "raised_by": before.raised_by or before.by,
                "ending": ending,
                "ended": now_ms(),
                "note": note,
            }
        )
        self.record(wait)
        if not wait.ended.done():
            wait.ended.set_result(wait.verdict)
        if ending == "timeout":
            self._keep_for_granting(wait)
        else:
            self._close(wait)

    def take_grant(self, request: ApprovalRequest) -> Grant | None:
        grant = self._grants.pop(_request_identity(request), None)
        return grant if grant and grant.until > time.time() else None

    def attendance_changed(self) -> None:
        """The last dashboard has left, or the first has come and is about to get the cards."""
        for wait in self.waiting:
            self._set_deadline(wait)

    def record(self, wait: Wait) -> None:
        self._feed.record(wait.verdict, durably=wait.ladder.project.approvals.stats)

    def _set_deadline(self, wait: Wait) -> None:
        if wait.verdict.effect != "hold":
            return
        timeout = wait.ladder.project.approvals.hold_timeout
        seconds = timeout.attended - (now_ms() - wait.verdict.time) / 1000
        if not self._feed.dashboards:
            # A dashboard that closes leaves the short wait, in which it can be opened again.
            seconds = min(seconds, timeout.unattended) if wait.timer else timeout.unattended
        wait.card.deadline = now_ms() + int(seconds * 1000)
        if wait.timer:
            wait.timer.cancel()
        wait.timer = asyncio.get_running_loop().call_later(
            seconds, self.end, wait, "timeout", wait.verdict.by
        )

    def _keep_for_granting(self, wait: Wait) -> None:
        wait.card.deadline = None
        wait.timer = asyncio.get_running_loop().call_later(GRANT_SECONDS, self._close, wait)
        self._feed.publish("card.opened", wait.card)
        for oldest in [each for each in self.all if each.card.timed_out][:-MAX_TIMED_OUT]:
            self._close(oldest)

    def _close(self, wait: Wait) -> None:
        if wait.timer:
            wait.timer.cancel()
        if self._waits.pop(wait.verdict.id, None):
            self._feed.publish("card.closed", Closed(id=wait.verdict.id))


def _identity(wait: Wait) -> object:
    return _request_identity(wait.ladder.facts.request)


def _request_identity(request: ApprovalRequest) -> object:
    return request.workspace, request.workdir, request.action, request.subject, request.detail
