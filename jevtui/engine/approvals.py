"""The approval methods: a request's way from the plugin to the person and back."""

import asyncio
import time
from collections import OrderedDict

from jevtui.engine.feed import Feed
from jevtui.engine.holds import Holds, Wait
from jevtui.errors import JevtuiError
from jevtui.features.activity import new_verdict_id, now_ms, storable
from jevtui.features.approvals.approver import Approver
from jevtui.features.approvals.cards import card_for
from jevtui.features.approvals.explanation import explain
from jevtui.features.approvals.ladder import Ladder, Ruling, allows
from jevtui.features.approvals.secrets_in_output import exposure_of
from jevtui.features.approvals.sessions import STOP, Sessions, message_for_agent
from jevtui.processes import require_person
from jevtui.protocol.messages import (
    Answer,
    Answered,
    ApprovalRequest,
    Card,
    Decider,
    Decision,
    Empty,
    Ending,
    Explanation,
    Exposure,
    Glance,
    HostReply,
    Notice,
    Step,
    Trust,
    Verdict,
    Withdrawal,
)
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.loading import LiveSettings
from jevtui.text import elide, one_line

# Nobody reads and answers a prompt faster than this; `--auto` takes a few milliseconds.
FASTEST_PERSON_MS = 400
ANSWERED_ASKS_KEPT = 50
# Each is looked up on the disk, while every other request waits.
MAX_RESOURCES = 2000


class Approvals:
    def __init__(self, approver: Approver, settings: LiveSettings, feed: Feed) -> None:
        self._approver, self._settings, self._feed = approver, settings, feed
        self._sessions = Sessions()
        self.holds = Holds(feed)
        # Asks answered here, until the host confirms that this answer came first.
        self._answered_asks: OrderedDict[str, Wait] = OrderedDict()
        # A restart must not let `--auto` wave a failed judgment through.
        for verdict in feed.recent:
            if (verdict.waited_as, verdict.ending, verdict.by) == ("ask", "approved", "host"):
                self._sessions[verdict.session].host_answers_asks = True

    @property
    def methods(self) -> dict[str, Method]:
        return {
            "approval.request": Method(ApprovalRequest, self._request),
            "approval.explain": Method(ApprovalRequest, self._explain),
            "approval.replied": Method(HostReply, self._replied),
            "approval.withdraw": Method(Withdrawal, self._withdraw),
            "approval.pending": Method(Empty, self._pending),
            "approval.answer": Method(Answer, self._answer),
            "project.trust": Method(Trust, self._trust),
        }

    def withdraw_all(self, owner: Caller | None, note: str) -> None:
        for wait in self.holds.waiting:
            if owner in (None, wait.owner):
                self.holds.end(wait, "withdrawn", "host" if owner else "fail", note)

    async def _request(self, client: Caller, request: ApprovalRequest) -> Decision | None:
        started = time.perf_counter()
        _require_few_resources(request)
        session = self._sessions[request.session]
        interruptions = session.interruptions
        ladder, ruling = assessment = await self._approver.assess(
            request, client, host_answers_asks=session.host_answers_asks
        )
        if ruling is None:
            return None
        # Requests that came together pass each half together, on warm processor caches.
        await asyncio.sleep(0)
        exposure = exposure_of(ladder.facts, is_gated=ruling.step is Step.SECRET_GATE)
        is_abandoned = client.is_closed or session.interruptions != interruptions
        may_use_grant = ruling.effect in ("ask", "hold") and not is_abandoned
        if may_use_grant and (grant := self.holds.take_grant(request)):
            exposure = grant.exposure
            ruling = Ruling("allow", "person", ruling.step, f"You granted it once. {ruling.reason}")
        verdict = _verdict(ladder, ruling, time.perf_counter() - started)
        hints = session.new_hints(ladder.hints, verdict.effect)
        if verdict.effect in ("allow", "deny"):
            self._feed.record(verdict, durably=ladder.project.approvals.stats)
        else:
            card = card_for(ladder, ruling, verdict)
            card.can_reveal = bool(exposure and (exposure.files or exposure.whole))
            if not assessment.is_liftable:
                card.always, card.trust_would_allow, card.verdict.rule = (), False, ""
            wait = Wait(card, ladder, client, exposure, assessment.is_liftable)
            self.holds.open(wait)
            if is_abandoned:
                self.holds.end(wait, "withdrawn", "host", "It was interrupted.")
            elif verdict.effect == "hold":
                client.notify("notice", self._held_notice(card))
            if verdict.effect == "hold" or wait.ended.done():
                verdict = await wait.ended
                exposure = wait.exposure
                hints += session.new_hints(ladder.hints, verdict.effect)
        assert verdict.effect != "hold"
        message = self._conclude(client, verdict)
        return Decision(
            id=verdict.id,
            effect=verdict.effect,
            by=verdict.by,
            message=message,
            hints=hints,
            exposure=exposure,
        )

    async def _explain(self, client: Caller, request: ApprovalRequest) -> Explanation:
        _require_few_resources(request)
        request.host_effect = request.host_effect or "ask"
        ladder, ruling = await self._approver.assess(request)
        assert ruling
        return explain(ladder, ruling)

    def _held_notice(self, card: Card) -> Notice:
        verdict = card.verdict
        where = "in the jevtui pane" if self._feed.dashboards else "in `jevtui`"
        message = f"{elide(one_line(card.text), 80)}\n{one_line(verdict.reason)}\n"
        message += f"Answer {where}, or: jevtui approve {verdict.id}"
        return Notice(title="Held by jevtui", message=message, session=verdict.session)

    def _conclude(self, client: Caller, verdict: Verdict) -> str:
        """Count an outcome against its session, and word it for the agent."""
        message = message_for_agent(verdict)
        client.notify("verdict.reached", _glance(verdict))
        if not self._sessions[verdict.session].must_stop_after(verdict):
            return message
        alert = Notice(
            title="The agent keeps being denied",
            message=f"It was told to stop. Last try: {elide(one_line(verdict.subject), 80)}",
            session=verdict.session,
        )
        client.notify("notice", alert)
        self._feed.publish("notice", alert)
        return f"{message} {STOP}"

    async def _replied(self, client: Caller, reply: HostReply) -> None:
        ending: Ending = "denied" if reply.reply == "reject" else "approved"
        answered = self._answered_asks.pop(reply.id, None)
        wait = answered or next((w for w in self.holds.waiting if w.verdict.id == reply.id), None)
        is_automatic = reply.waited_ms < FASTEST_PERSON_MS
        by: Decider = "host" if is_automatic else "person"
        if not wait:
            self._amend_orphan(reply.id, ending, by)
            return
        if wait.owner is not client or wait.verdict.ending == ending:
            return
        if "ask" not in (wait.verdict.effect, wait.verdict.waited_as):
            return
        if is_automatic and reply.reply == "once":
            self._sessions[wait.verdict.session].host_answers_asks = True
        self.holds.end(wait, ending, by)
        self._conclude(client, wait.verdict)

    def _amend_orphan(self, verdict_id: str, ending: Ending, by: Decider) -> None:
        """The host's prompt outlives the engine that raised it, and its answer is what happened."""
        left = self._feed.find(verdict_id)
        if left and (left.waited_as, left.ending, left.by) == ("ask", "withdrawn", "fail"):
            effect = "allow" if ending == "approved" else "deny"
            outcome = {"effect": effect, "by": by, "ending": ending, "ended": now_ms(), "note": ""}
            settings = self._settings.current()
            is_kept = not settings or settings.for_project(left.project).approvals.stats
            self._feed.record(left.model_copy(update=outcome), durably=is_kept)

    async def _withdraw(self, client: Caller, withdrawal: Withdrawal) -> None:
        if withdrawal.session is not None:
            self._sessions[withdrawal.session].interruptions += 1
        for wait in self.holds.waiting:
            is_named = (
                wait.verdict.id == withdrawal.id or wait.verdict.session == withdrawal.session
            )
            if is_named and wait.owner is client:
                self.holds.end(wait, "withdrawn", "host", "It was interrupted.")

    async def _pending(self, client: Caller, _: Empty) -> list[Card]:
        return [wait.card for wait in self.holds.all]

    async def _answer(self, client: Caller, answer: Answer) -> Verdict:
        require_person(client.pid)
        wait = self.holds.find(answer.id)
        if answer.choice == "always":
            await self._write_rules(wait)
        if answer.choice == "reveal":
            if not wait.card.can_reveal:
                raise JevtuiError("This request reads no secret, so there is nothing to reveal.")
            wait.exposure = Exposure(revealed=True)
            answer.reason = answer.reason or "Revealed to the agent."
        ending: Ending = "denied" if answer.choice == "deny" else "approved"
        # It may have been withdrawn or answered while its rule was written.
        if is_open := wait in self.holds.all:
            self._settle(wait, ending, "person", storable(answer.reason))
        if answer.choice == "always":
            self._release_newly_allowed()
        if not is_open and wait.verdict.ending != "approved":
            raise JevtuiError("The rule is saved, but this request had ended by then.")
        # The agent goes on meanwhile. The person hears "done" only of what a crash cannot undo.
        await self._feed.save_now()
        return wait.verdict

    async def _write_rules(self, wait: Wait) -> None:
        from jevtui.settings.editing import add_allow_rules

        if not wait.card.always:
            raise JevtuiError("No rule can cover this request alone. Approve it once instead.")
        workspace = wait.ladder.facts.request.workspace
        # In a thread, because it waits for the disk and for any other writer's lock.
        await asyncio.to_thread(add_allow_rules, self._settings.path, workspace, wait.card.always)

    async def _trust(self, client: Caller, trust: Trust) -> None:
        from jevtui.settings.editing import set_trust

        require_person(client.pid)
        await asyncio.to_thread(
            set_trust, self._settings.path, trust.project, trusted=trust.trusted
        )
        self._release_newly_allowed()
        self._feed.publish("engine.changed", Empty())

    def _release_newly_allowed(self) -> None:
        if not (settings := self._settings.current()):
            return
        for wait in self.holds.waiting:
            facts = wait.ladder.facts
            if wait.is_liftable and allows(facts, settings.for_project(facts.request.workspace)):
                self._settle(wait, "approved", "person", "Your new rule or trust allows it.")

    def _settle(self, wait: Wait, ending: Ending, by: Decider, note: str) -> None:
        was_ask = wait.verdict.effect == "ask"
        self.holds.end(wait, ending, by, note)
        if was_ask:
            self._answered_asks[wait.verdict.id] = wait
            if len(self._answered_asks) > ANSWERED_ASKS_KEPT:
                self._answered_asks.popitem(last=False)
            message = self._conclude(wait.owner, wait.verdict)
            answered = Answered(
                id=wait.verdict.id,
                approved=ending == "approved",
                message=message,
                exposure=wait.exposure,
            )
            wait.owner.notify("approval.answered", answered)


def _require_few_resources(request: ApprovalRequest) -> None:
    if max(len(request.resources), len(request.removes)) > MAX_RESOURCES:
        raise JevtuiError(f"One request may name {MAX_RESOURCES:,} files at most. Split it up.")


def _glance(verdict: Verdict) -> Glance:
    return Glance(
        id=verdict.id,
        session=verdict.session,
        effect=verdict.effect,
        by=verdict.by,
        subject=one_line(
            f"{'' if verdict.action == 'shell' else verdict.action} {verdict.subject[:200]}"
        ),
        reason=one_line(verdict.reason),
    )


def _verdict(ladder: Ladder, ruling: Ruling, seconds: float) -> Verdict:
    request = ladder.facts.request
    return Verdict(
        id=new_verdict_id(),
        time=now_ms(),
        project=ladder.facts.places.workspace,
        session=request.session,
        call=request.call,
        action=request.action,
        subject=storable(request.subject),
        slice=storable(ladder.facts.slice, 80),
        effect=ruling.effect,
        by=ruling.by,
        step=ruling.step,
        reason=storable(ruling.reason),
        ms=round(seconds * 1000, 3),
        judgment=ruling.judgment,
        facts={},
    )
