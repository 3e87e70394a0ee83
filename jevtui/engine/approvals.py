"""A request's way from the plugin to its plan, to the person if need be, and back."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from cachetools import TTLCache

from jevtui.engine.card_evidence import CardEvidence
from jevtui.engine.feed import Feed
from jevtui.engine.stages import Stages
from jevtui.engine.waiting import WaitingRequest
from jevtui.errors import JevtuiError
from jevtui.features.activity import new_verdict_id, now_ms, storable
from jevtui.features.approvals.agent_messages import STOP, Tallies, message_for_agent
from jevtui.features.approvals.cards import card_for
from jevtui.features.approvals.explanation import explain
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.host_rules import answered_prompts
from jevtui.features.approvals.row import ApprovalRow
from jevtui.features.approvals.secrets_in_output import exposure_of
from jevtui.features.call import Call
from jevtui.features.feature import Services
from jevtui.features.saving.promise import Promise, promise_for
from jevtui.opencode.calls import request_for
from jevtui.protocol.messages import (
    Answered,
    ApprovalReply,
    ApprovalRequest,
    Card,
    Decider,
    Ending,
    Explanation,
    Exposure,
    Glance,
    Notice,
    Step,
    ToolCall,
    Verdict,
    Withdrawal,
)
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.models import ProjectRule
from jevtui.text import elide, one_line

# Each is looked up on the disk, while every other request waits.
MAX_RESOURCES = 2000
_INTERRUPTED = "It was interrupted."


class Approvals:
    def __init__(self, services: Services, feed: Feed, stages: Stages) -> None:
        self._services, self._feed, self._stages = services, feed, stages
        self._inbox, self._sessions = services.inbox, services.sessions
        self._inbox.on_open.append(CardEvidence(self._inbox).start_gathering)
        self._tallies = Tallies()
        # OpenCode 2 says what its own rules make of a command a moment after it names the command.
        self._awaiting_host: TTLCache[tuple[str, ...], Facts] = TTLCache(maxsize=100, ttl=1)
        self.methods = {
            "approval.request": Method(ApprovalRequest, self._request),
            "approval.call": Method(ToolCall, self._call),
            "approval.explain": Method(ApprovalRequest, self._explain),
            "approval.withdraw": Method(Withdrawal, self._withdraw),
        }

    async def reconsider(self) -> None:
        """Decide afresh what waits where the settings, or the session's rules, have changed."""
        if not (settings := self._services.settings.current()):
            return
        for waiting in self._inbox.entries(WaitingRequest):
            facts = waiting.call.facts
            is_same = settings.for_project(facts.request.workspace) == facts.project
            is_same &= self._session_rules(facts) == facts.session_rules
            if waiting.is_waiting and (facts.config_problem or not is_same):
                await self.decide_again(waiting, facts.obstacle)

    async def decide_again(self, waiting: WaitingRequest, obstacle: str) -> None:
        earlier = waiting.call
        facts = await self._services.planner.gather(self._with_session(earlier.request))
        facts = replace(
            facts,
            # The judge is not asked again. Its answer can keep a request waiting, but not free it.
            judgment=earlier.facts.judgment,
            person_answers=earlier.facts.person_answers,
            obstacle=obstacle,
            session_rules=self._session_rules(facts),
        )
        facts, plan = await self._services.planner.plan(facts, may_judge=False)
        call = replace(earlier, facts=facts, plan=plan)
        # A call that waits is past the point at which it could be contained.
        is_bare = plan.runs_unasked and not plan.contained
        is_released = is_bare and not plan.judgment and plan.by != "host"
        promise = await promise_for(self._services.store, facts, plan)
        if is_released and waiting.is_at_host_prompt and (found := await self._stages.before(call)):
            await self.decide_again(waiting, found)
        elif not waiting.is_waiting:
            return
        elif is_released:
            waiting.call = call
            self.settle(waiting, "approved", "person", "Your new rule or trust allows it.")
        elif plan.effect == "deny":
            self.settle(waiting, "denied", plan.by, plan.reason)
        elif plan.effect != "allow":
            verdict = _verdict(call, waiting.verdict.ms)
            verdict.time = waiting.verdict.time
            # The plugin of a hold has no prompt up, so a hold stays one.
            verdict.effect = plan.effect if waiting.is_at_host_prompt else "hold"
            waiting.update(call, _card(call, verdict, waiting.exposure, promise))

    def settle(self, waiting: WaitingRequest, ending: Ending, by: Decider, note: str) -> None:
        """End a wait from inside jevtui, and close the host's prompt to match."""
        waiting.end(ending, by, note)
        if waiting.is_at_host_prompt:
            answered = Answered(
                id=waiting.verdict.id,
                approved=ending == "approved",
                message=self.conclude(waiting.owner, waiting.verdict),
                exposure=waiting.exposure,
            )
            waiting.owner.notify("approval.answered", answered)

    def conclude(self, client: Caller, verdict: Verdict) -> str:
        """Count an outcome against its session, and word it for the agent."""
        message = message_for_agent(verdict)
        client.notify("verdict.reached", _glance(verdict))
        if not self._tallies[verdict.session].must_stop_after(verdict):
            return message
        alert = Notice(
            title="The agent keeps being denied",
            message=f"It was told to stop. Last try: {elide(one_line(verdict.subject), 80)}",
            session=verdict.session,
        )
        client.notify("notice", alert)
        self._feed.publish("notice", alert)
        return f"{message} {STOP}"

    async def _call(self, client: Caller, call: ToolCall) -> ApprovalReply | None:
        try:
            request = request_for(call)
        except (JevtuiError, OSError) as error:
            return ApprovalReply(
                id="", effect="deny", by="fail", message=storable(f"jevtui: {error}")
            )
        return await self._request(client, request)

    async def _request(
        self, client: Caller, request: ApprovalRequest, obstacle: str = ""
    ) -> ApprovalReply | None:
        """None if the plan turns on what the host's own rules say, and it has yet to say that."""
        started = time.perf_counter()
        tally = self._tallies[request.session]
        interruptions = tally.interruptions

        def is_abandoned() -> bool:
            return client.is_closed or tally.interruptions != interruptions

        request = self._with_session(request)
        call, exposure = await self._plan(client, request, obstacle, is_abandoned)
        plan = call.plan
        if plan.needs == "host":
            self._awaiting_host[_call_key(request)] = call.facts
            return None
        # Requests that came together pass each half together, on warm processor caches.
        await asyncio.sleep(0)
        # No hook may come between the answer to the host's prompt and the call.
        if plan.effect in ("allow", "ask") and (found := await self._stages.before(call)):
            return await self._request(client, request, found)
        verdict = _verdict(call, round((time.perf_counter() - started) * 1000, 3))
        hints = tally.new_hints(plan.hints, verdict.effect)
        if verdict.effect in ("allow", "deny"):
            self._feed.record(verdict, durably=call.facts.project.approvals.stats)
        else:
            promise = await promise_for(self._services.store, call.facts, plan)
            if promise.cannot_save and plan.effect == "hold" and not obstacle:
                # The card says so already, and approving it must not bring a second one.
                call = replace(call, facts=replace(call.facts, obstacle=promise.text))
            card = _card(call, verdict, exposure, promise)
            waiting = WaitingRequest(call, card, exposure, self._inbox, self._record)
            waiting.open()
            if is_abandoned():
                waiting.withdraw("host", _INTERRUPTED)
            elif verdict.effect == "hold":
                self._inbox.announce(waiting, "Held by jevtui")
            if verdict.effect == "hold" or not waiting.is_waiting:
                verdict, exposure, call = await waiting.ended, waiting.exposure, waiting.call
                hints += tally.new_hints(plan.hints, verdict.effect)
                if verdict.effect == "allow" and (found := await self._stages.before(call)):
                    return await self._request(client, request, found)
        assert verdict.effect != "hold"
        return ApprovalReply(
            id=verdict.id,
            effect=verdict.effect,
            by=verdict.by,
            message=self.conclude(client, verdict),
            hints=hints,
            exposure=exposure,
            answered_prompts=answered_prompts(call.request, call.plan),
            contained=call.plan.contained,
            overwrites=_overwritten(call) if verdict.effect == "ask" else (),
        )

    async def _plan(
        self,
        client: Caller,
        request: ApprovalRequest,
        obstacle: str,
        is_abandoned: Callable[[], bool],
    ) -> tuple[Call, Exposure | None]:
        _require_few_resources(request)
        planner = self._services.planner
        facts = self._awaiting_host.pop(_call_key(request), None) or await planner.gather(request)
        answered_in = self._sessions.of(request).answered_in
        # Taken before the judge is waited for, so that two requests at once cannot both use it.
        grant = self._sessions.take_grant(request)
        facts = replace(
            facts,
            request=request,
            person_answers=bool(answered_in) and not client.is_closed and answered_in == client.pid,
            is_granted=bool(grant),
            obstacle=obstacle,
            session_rules=self._session_rules(facts),
        )
        facts, plan = await planner.plan(facts, client)
        if grant and is_abandoned():
            facts, plan = await planner.plan(replace(facts, is_granted=False), may_judge=False)
        call = Call(new_verdict_id(), client, facts, plan)
        if grant and plan.by == "person":
            return call, grant.exposure
        if grant:
            self._sessions.set_grant(request, grant)
        return call, exposure_of(facts, is_gated=plan.step is Step.SECRET_GATE)

    def _session_rules(self, facts: Facts) -> tuple[ProjectRule, ...]:
        rules = self._sessions.of(facts.request).rules
        return tuple(rule for rule in rules if rule.folder == facts.places.project)

    def _with_session(self, request: ApprovalRequest) -> ApprovalRequest:
        session = self._sessions.of(request)
        task, suspicion = request.task or session.task, request.suspicion or session.suspicion
        return request.model_copy(update={"task": task, "suspicion": suspicion})

    def _record(self, waiting: WaitingRequest) -> None:
        self._feed.record(waiting.verdict, durably=waiting.call.facts.project.approvals.stats)
        if waiting.verdict.effect == "deny":
            self._stages.forget(waiting.call)

    async def _explain(self, client: Caller, request: ApprovalRequest) -> Explanation:
        _require_few_resources(request)
        if request.host_patterns is None:
            request.host_effect = request.host_effect or "ask"
        planner = self._services.planner
        return explain(*await planner.plan(await planner.gather(request), may_judge=False))

    async def _withdraw(self, client: Caller, withdrawal: Withdrawal) -> None:
        if withdrawal.session is not None:
            self._tallies[withdrawal.session].interruptions += 1
            self._stages.turn_ended(withdrawal.session)
        for entry in self._inbox.waiting:
            card = entry.card
            is_named = card.id == withdrawal.id or card.session == withdrawal.session
            if is_named and entry.owner is client:
                entry.withdraw("host", _INTERRUPTED)


def _call_key(request: ApprovalRequest) -> tuple[str, ...]:
    return request.workspace, request.session, request.call, request.workdir, request.subject


def _require_few_resources(request: ApprovalRequest) -> None:
    if max(len(request.resources), len(request.removes)) > MAX_RESOURCES:
        raise JevtuiError(f"One request may name {MAX_RESOURCES:,} files at most. Split it up.")


def _overwritten(call: Call) -> tuple[str, ...]:
    saves = call.plan.saves if call.request.action == "edit" else ()
    return tuple(dict.fromkeys(each.place.path for each in saves if each.place))


def _card(call: Call, verdict: Verdict, exposure: Exposure | None, promise: Promise) -> Card:
    card = card_for(call.facts, call.plan, verdict, exposure)
    card.undo, card.can_undo = promise.text, promise.can_undo
    return card


def _glance(verdict: Verdict) -> Glance:
    action = "" if verdict.action == "shell" else verdict.action
    row = ApprovalRow(verdict)
    return Glance(
        id=verdict.id,
        session=verdict.session,
        effect=verdict.effect,
        by=verdict.by,
        tag=row.tag,
        subject=one_line(f"{action} {row.gist[:200]}"),
        reason=one_line(verdict.reason),
    )


def _verdict(call: Call, ms: float) -> Verdict:
    request, plan = call.request, call.plan
    return Verdict(
        id=call.id,
        time=now_ms(),
        project=call.facts.places.project,
        session=request.session,
        call=request.call,
        action=request.action,
        subject=storable(request.subject),
        slice=storable(call.facts.slice, 80),
        effect=plan.effect,
        by=plan.by,
        step=plan.step,
        reason=storable(plan.reason),
        ms=ms,
        outcome="contained" if plan.contained else "",
        judgment=plan.judgment,
        facts={},
    )
