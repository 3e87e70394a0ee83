"""The answers to a waiting request: the person's in jevtui, and anyone's at the host's prompt."""

from cachetools import FIFOCache

from jevtui.engine.always import AlwaysRules
from jevtui.engine.approvals import Approvals
from jevtui.engine.feed import Feed
from jevtui.engine.latch import holding_latch
from jevtui.engine.stages import Stages
from jevtui.engine.waiting import WaitingRequest
from jevtui.errors import JevtuiError
from jevtui.features.activity import now_ms, storable
from jevtui.features.feature import Services
from jevtui.features.inbox import Answerable
from jevtui.features.sessions import GRANT_SECONDS, Grant
from jevtui.processes import is_the_agents, require_person
from jevtui.protocol.messages import (
    Answer,
    Card,
    Decider,
    Empty,
    Ending,
    Exposure,
    HostReply,
    Verdict,
)
from jevtui.protocol.methods import Caller, Method

# Nobody reads and answers a prompt faster than this; `--auto` takes a few milliseconds.
FASTEST_PERSON_MS = 400
ANSWERED_ASKS_KEPT = 50


class Answers:
    def __init__(
        self, services: Services, feed: Feed, stages: Stages, approvals: Approvals
    ) -> None:
        self._services, self._feed = services, feed
        self._stages, self._approvals = stages, approvals
        self._inbox, self._sessions = services.inbox, services.sessions
        # Asks answered here, until the host confirms that this answer came first.
        self._answered_asks: FIFOCache[str, WaitingRequest] = FIFOCache(ANSWERED_ASKS_KEPT)
        self._always = AlwaysRules(services, approvals)
        self.methods = self._always.methods | {
            "approval.pending": Method(Empty, self._pending),
            "approval.answer": Method(Answer, self._answer),
            "approval.replied": Method(HostReply, self._replied),
        }

    @property
    def cards(self) -> list[Card]:
        return [card for card in self._inbox.cards if isinstance(card, Card)]

    async def _pending(self, client: Caller, _: Empty) -> list[Card]:
        return self.cards

    async def _answer(self, client: Caller, answer: Answer) -> Verdict:
        require_person(client.pid)
        return await self.take(answer)

    async def take(self, answer: Answer) -> Verdict:
        """Carry out an answer that is known to be the person's."""
        waiting = self._inbox.find(answer.id)
        if isinstance(waiting, Answerable):
            return waiting.answer(answer)
        assert isinstance(waiting, WaitingRequest)
        ending: Ending = "denied" if answer.choice == "deny" else "approved"
        if answer.choice == "reveal" and not waiting.card.can_reveal:
            raise JevtuiError("This request reads no secret, so there is nothing to reveal.")
        if ending == "approved" and waiting.is_at_host_prompt:
            await self._make_ready(waiting)
        if answer.choice == "always":
            await self._always.add(waiting, answer)
        # It may have been withdrawn or answered meanwhile.
        if waiting in self._inbox:
            if answer.choice == "reveal":
                waiting.exposure = Exposure(revealed=True)
                answer.reason = answer.reason or "Revealed to the agent."
            self._end(waiting, ending, storable(answer.reason))
        if answer.choice == "always":
            await self._approvals.reconsider()
        if waiting.verdict.ending != ending:
            saved = "The rule is saved, but this" if answer.choice == "always" else "This"
            raise JevtuiError(f"{saved} request had ended by then.")
        # The agent goes on meanwhile. The person hears "done" only of what a crash cannot undo.
        await self._feed.save_now()
        return waiting.verdict

    async def _make_ready(self, waiting: WaitingRequest) -> None:
        if obstacle := await self._stages.before(waiting.call):
            await self._approvals.decide_again(waiting, obstacle)
            raise JevtuiError(f"{obstacle} Approve it again to run it all the same.")

    def _end(self, waiting: WaitingRequest, ending: Ending, note: str) -> None:
        if waiting.card.timed_out:
            grant = Grant(until=now_ms() + GRANT_SECONDS * 1000, exposure=waiting.exposure)
            self._sessions.set_grant(waiting.call.request, grant if ending == "approved" else None)
        if waiting.is_at_host_prompt:
            self._answered_asks[waiting.verdict.id] = waiting
        self._approvals.settle(waiting, ending, "person", note)

    async def _replied(self, client: Caller, reply: HostReply) -> None:
        async with holding_latch(self._services.locations, reply.id) as is_held:
            orphan = self._orphan(reply.id)
            waiting = self._take_reply(client, reply)
            if not (verdict := orphan or (waiting and waiting.verdict)):
                return
            is_approved = reply.reply != "reject"
            try:
                if orphan and (is_held or not is_approved):
                    await self._stages.answered_late(
                        orphan.session, orphan.call, is_approved=is_approved
                    )
                elif waiting and not is_approved:
                    await self._stages.refused(waiting.call)
                elif waiting and is_held and (obstacle := await self._stages.before(waiting.call)):
                    raise JevtuiError(obstacle)
            except JevtuiError as error:
                await self._stop_if_possible(verdict, waiting, error)

    async def _stop_if_possible(
        self, verdict: Verdict, waiting: WaitingRequest | None, obstacle: Exception
    ) -> None:
        """Once its prompt is answered, OpenCode lets a plugin stop a command and no other call."""
        if verdict.action == "shell":
            if waiting:
                waiting.end("denied", "fail", str(obstacle))
                await self._stages.refused(waiting.call)
            else:
                self._amend(verdict, "denied", "fail")
                await self._stages.answered_late(verdict.session, verdict.call, is_approved=False)
            raise obstacle
        await self._stages.runs_unready(verdict.session, verdict.call)

    def _take_reply(self, client: Caller, reply: HostReply) -> WaitingRequest | None:
        ending: Ending = "denied" if reply.reply == "reject" else "approved"
        is_person = reply.waited_ms >= FASTEST_PERSON_MS
        by: Decider = "person" if is_person else "host"
        shown = (each for each in self._inbox.entries(WaitingRequest) if each.card.id == reply.id)
        waiting = self._answered_asks.pop(reply.id, None) or next(shown, None)
        if not waiting:
            if left := self._orphan(reply.id):
                self._amend(left, ending, by)
        elif waiting.owner is client and waiting.is_at_host_prompt:
            self._note_who_answers(waiting, is_person=is_person)
            if waiting.verdict.ending != ending:
                waiting.end(ending, by)
                self._approvals.conclude(client, waiting.verdict)
            return waiting
        return None

    def _note_who_answers(self, waiting: WaitingRequest, *, is_person: bool) -> None:
        session = self._sessions.of(waiting.call.request)
        pid = waiting.owner.pid if is_person and not waiting.owner.is_closed else None
        if session.answered_in != pid and not (pid and is_the_agents(pid)):
            session.answered_in = pid
            self._sessions.save(waiting.call.request)

    def _orphan(self, verdict_id: str) -> Verdict | None:
        """The host's prompt outlives the engine that raised it, and its answer is what happened."""
        left = self._feed.find(verdict_id)
        is_orphan = left and (left.waited_as, left.ending, left.by) == ("ask", "withdrawn", "fail")
        return left if is_orphan else None

    def _amend(self, left: Verdict, ending: Ending, by: Decider) -> None:
        effect = "allow" if ending == "approved" else "deny"
        outcome = {"effect": effect, "by": by, "ending": ending, "ended": now_ms(), "note": ""}
        is_kept = self._services.project(left.project).approvals.stats
        self._feed.record(left.model_copy(update=outcome), durably=is_kept)
