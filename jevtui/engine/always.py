"""Offers, previews, adds and takes back the rules of "always"."""

import asyncio
from collections import Counter, deque
from dataclasses import replace
from typing import NamedTuple

from jevtui.engine.approvals import Approvals
from jevtui.engine.waiting import WaitingRequest
from jevtui.errors import JevtuiError
from jevtui.features.approvals.always import Rules, as_rules_of, choices, problem_with, would_allow
from jevtui.features.approvals.facts import Facts, gather_facts
from jevtui.features.feature import Services
from jevtui.ledger.prompts import past_prompts
from jevtui.processes import require_person
from jevtui.protocol.guards import Named
from jevtui.protocol.messages import Answer, ApprovalRequest, Empty, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.protocol.rules import ProposedRules, RuleChoice, RulePreview
from jevtui.settings.models import Rule

MAX_PREVIEWED_PROMPTS = 300
_ADDITIONS_KEPT = 50


class _Addition(NamedTuple):
    origin: Origin
    project: str
    scope: str
    rules: Rules


class AlwaysRules:
    def __init__(self, services: Services, approvals: Approvals) -> None:
        self._services, self._approvals = services, approvals
        self._added: deque[_Addition] = deque(maxlen=_ADDITIONS_KEPT)
        self.methods = {
            "rules.offer": Method(Named, self._offer),
            "rules.preview": Method(ProposedRules, self._preview),
            "rules.undo": Method(Empty, self._take_back),
        }

    async def add(self, waiting: WaitingRequest, answer: Answer) -> None:
        from jevtui.settings.editing import add_allow_rules

        facts, rules = waiting.call.facts, answer.rules or waiting.card.always
        if problem := problem_with(rules, facts):
            raise JevtuiError(problem)
        project, origin = facts.places.project, facts.request
        if answer.scope == "session":
            self._services.sessions.of(origin).rules += as_rules_of(project, rules)
            self._services.sessions.save(origin)
        else:
            # In a thread, because it waits for the disk and for any other writer's lock.
            await asyncio.to_thread(add_allow_rules, self._services.settings.path, project, rules)
        self._added.append(_Addition(origin, project, answer.scope, rules))

    async def _take_back(self, client: Caller, _: Empty) -> Rules:
        """Those of the latest "always" that has not been taken back. None if there is none."""
        from jevtui.settings.editing import remove_rule

        require_person(client.pid)
        if not self._added:
            return ()
        added = self._added.pop()
        if added.scope == "session":
            session = self._services.sessions.of(added.origin)
            taken = as_rules_of(added.project, added.rules)
            session.rules = [rule for rule in session.rules if rule not in taken]
            self._services.sessions.save(added.origin)
        else:
            path = self._services.settings.path
            for rule in added.rules:
                written = Rule(action=rule.action, resource=rule.resource, effect="allow")
                await asyncio.to_thread(remove_rule, path, added.project, written)
        await self._approvals.reconsider()
        return added.rules

    async def _offer(self, client: Caller, named: Named) -> list[RuleChoice]:
        return choices(self._waiting(named.id).call.facts)

    async def _preview(self, client: Caller, proposed: ProposedRules) -> RulePreview:
        waiting = self._waiting(proposed.id)
        facts = waiting.call.facts
        if problem := problem_with(proposed.rules, facts):
            return RulePreview(problem=problem)
        others = [
            each.verdict.subject
            for each in self._services.inbox.entries(WaitingRequest)
            if each is not waiting
            and each.is_waiting
            and each.verdict.project == waiting.verdict.project
            and would_allow(proposed.rules, each.call.facts)
        ]
        return RulePreview(
            past=await self._covered_in_the_past(proposed.rules, facts), waiting=others
        )

    async def _covered_in_the_past(self, rules: Rules, now: Facts) -> list[tuple[str, int]]:
        ledger, project = self._services.locations.ledger, now.places.project
        prompts = Counter(await past_prompts(ledger, project, MAX_PREVIEWED_PROMPTS))
        covered = []
        for (action, subject), times in prompts.items():
            resources = [subject] if action == "shell" else subject.split("\n")
            request = ApprovalRequest(
                workspace=now.request.workspace,
                action=action,
                resources=resources,
                host_effect="ask",
            )
            facts = await gather_facts(request, now.places.machine, now.project, asks_git=False)
            facts = replace(facts, session_rules=now.session_rules)
            if would_allow(rules, facts) and not would_allow((), facts):
                covered.append((subject, times))
            # Other sessions' requests are decided in between.
            await asyncio.sleep(0)
        return covered

    def _waiting(self, card_id: str) -> WaitingRequest:
        waiting = self._services.inbox.find(card_id)
        if not isinstance(waiting, WaitingRequest):
            raise JevtuiError("No rule can answer that kind of card.")
        return waiting
