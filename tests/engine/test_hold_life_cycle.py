"""The real server, in this process and on a clock that can jump, against a model of its holds."""

import asyncio
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from jevtui.client.link import Link
from jevtui.engine.server import serve
from jevtui.errors import JevtuiError
from jevtui.features import activity
from jevtui.features.sessions import GRANT_SECONDS
from tests.support.agent import until
from tests.support.examples import scaled
from tests.support.user import User

HELD, SECRET, ASKED = "npm publish", "cat .env", "frob"
# The clock jumps in sevens, so that no deadline is near a moment that the test looks at.
ATTENDED, UNATTENDED, JUMPS = 598.5, 31.5, [14, 21, 35, 574, 3605]
AGENTS, SESSIONS = st.sampled_from([0, 1]), st.sampled_from(["a", "b"])
CHOICES = st.sampled_from(["approve", "deny", "reveal"])


class JumpingLoop(asyncio.SelectorEventLoop):
    jumped = 0

    def time(self):
        return super().time() + self.jumped


@dataclass
class Request:
    command: str
    agent: int
    session: str
    opened: float
    decision: asyncio.Task
    id: str = ""
    # When it times out, or after that when its card goes. None for an ask.
    until: float | None = None
    has_card: bool = True
    ending: str | None = None
    runs: bool = False
    is_revealed: bool = False
    agent_left: bool = False

    @property
    def is_waiting(self):
        return self.has_card and not self.ending


class HoldLifeCycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.exits = ExitStack()
        self.user = User(Path(self.exits.enter_context(tempfile.TemporaryDirectory())))
        timeouts = f"{{attended = {ATTENDED}, unattended = {UNATTENDED}}}"
        self.user.configure(f"approvals.holdTimeout = {timeouts}")
        self.user.locations.prepare()
        self.exits.enter_context(mock.patch.dict("os.environ", self.user.environment, clear=True))
        runner = self.exits.enter_context(asyncio.Runner(loop_factory=JumpingLoop))
        self.loop = loop = runner.get_loop()
        clock = SimpleNamespace(
            time=lambda: time.time() + loop.jumped,
            time_ns=lambda: time.time_ns() + loop.jumped * 10**9,
        )
        self.exits.enter_context(mock.patch.object(activity, "time", clock))
        self.wait_for = loop.run_until_complete
        self.engine = loop.create_task(serve(self.user.locations, [0], idle_seconds=10**9))
        self.wait_for(until(self.user.locations.socket.exists))
        self.person, self.agents = self.connect(), [self.connect(), self.connect()]
        self.dashboards, self.requests, self.grants = [], [], {}

    def connect(self, hear=lambda *_: None):
        return self.wait_for(Link.open(self.user.locations.socket, hear))

    def cards(self):
        for link in [*self.agents, *self.agents, *(link for link, _ in self.dashboards)]:
            self.wait_for(link.call("approval.pending"))
        cards = self.wait_for(self.person.call("approval.pending"))
        return {card["verdict"]["id"]: card for card in cards}

    def hang_up(self, link):
        link.close()
        self.wait_for(link.listening)

    def end(self, request, ending, *, runs=False):
        request.ending, request.runs, request.has_card = ending, runs, False

    def waiting(self):
        return [each for each in self.requests if each.is_waiting]

    @rule(agent=AGENTS, session=SESSIONS, command=st.sampled_from([HELD, SECRET, ASKED]))
    def request(self, agent, session, command):
        params = {"action": "shell", "resources": [command], "hostEffect": "ask"}
        params |= {"workspace": str(self.user.project), "session": session}
        decision = self.loop.create_task(self.agents[agent].call("approval.request", params))
        request = Request(command, agent, session, now := self.loop.jumped, decision)
        granted_until, request.is_revealed = self.grants.pop(command, (0, False))
        if granted_until > now:
            request.id = self.wait_for(asyncio.wait_for(decision, 10))["id"]
            self.end(request, None, runs=True)
        else:
            [request.id] = self.cards().keys() - {each.id for each in self.requests}
            request.is_revealed = False
            if command != ASKED:
                request.until = now + (ATTENDED if self.dashboards else UNATTENDED)
            for earlier in self.requests:
                earlier.has_card &= (earlier.command, earlier.ending) != (command, "timeout")
        self.requests.append(request)

    @precondition(lambda self: self.requests)
    @rule(data=st.data(), choice=CHOICES)
    def answer(self, data, choice):
        shown = [each for each in self.requests if each.has_card]
        self.answer_for(data.draw(st.sampled_from([*shown, self.requests[0]])), choice)

    @rule(
        command=st.sampled_from([HELD, SECRET]), choices=st.lists(CHOICES, min_size=1, max_size=2)
    )
    def answer_too_late(self, command, choices):
        """Seldom reached step by step."""
        for _ in choices:
            self.request(0, "a", command)
        self.time_passes(602)
        self.cards()
        for request, choice in zip(self.requests[-len(choices) :], choices, strict=True):
            self.answer_for(request, choice)

    @precondition(lambda self: self.grants)
    @rule(data=st.data(), after=st.sampled_from([0, 574, 3605]), tries=st.integers(1, 2))
    def try_again(self, data, after, tries):
        command = data.draw(st.sampled_from(sorted(self.grants)))
        self.time_passes(after)
        for _ in range(tries):
            self.cards()
            self.request(1, "b", command)

    def answer_for(self, request, choice):
        answering = self.person.call("approval.answer", {"id": request.id, "choice": choice})
        if not request.has_card or (choice == "reveal" and request.command != SECRET):
            with pytest.raises(JevtuiError):
                self.wait_for(answering)
            return
        self.wait_for(answering)
        is_late, approves = request.ending == "timeout", choice != "deny"
        if is_late and approves:
            self.grants[request.command] = (
                self.loop.jumped + GRANT_SECONDS,
                choice == "reveal",
            )
        elif is_late:
            self.grants.pop(request.command, None)
        request.is_revealed = choice == "reveal" and not is_late
        self.end(request, "approved" if approves else "denied", runs=approves and not is_late)

    @precondition(waiting)
    @rule(data=st.data(), agent=AGENTS, reply=st.sampled_from(["once", "reject"]))
    def reply_at_the_hosts_prompt(self, data, agent, reply):
        request = data.draw(st.sampled_from(self.waiting()))
        params = {"id": request.id, "reply": reply, "waitedMs": 900}
        self.wait_for(self.agents[agent].call("approval.replied", params))
        if (request.command, request.agent) == (ASKED, agent):
            self.end(request, "approved" if reply == "once" else "denied", runs=reply == "once")

    @precondition(lambda self: self.requests)
    @rule(seconds=st.sampled_from(JUMPS))
    def time_passes(self, seconds):
        self.loop.jumped += seconds
        for each in self.requests:
            if each.has_card and each.until and each.until < self.loop.jumped:
                each.has_card = not each.ending
                each.ending, each.until = "timeout", self.loop.jumped + GRANT_SECONDS

    @precondition(waiting)
    @rule(agent=AGENTS, session=SESSIONS)
    def withdraw(self, agent, session):
        self.wait_for(self.agents[agent].call("approval.withdraw", {"session": session}))
        for each in self.waiting():
            if (each.agent, each.session) == (agent, session):
                self.end(each, "withdrawn")

    @precondition(lambda self: self.requests)
    @rule(agent=AGENTS)
    def disconnect(self, agent):
        self.hang_up(self.agents[agent])
        self.agents[agent] = self.connect()
        for each in self.waiting():
            if each.agent == agent:
                each.agent_left = each.command != ASKED
                self.end(each, "withdrawn")

    @precondition(lambda self: len(self.dashboards) < 2)
    @rule()
    def attach(self):
        shown = {}

        def hear(method, params):
            if method == "card.opened":
                shown[params["verdict"]["id"]] = params
            elif method == "card.closed":
                del shown[params["id"]]

        link = self.connect(hear)
        for card in self.wait_for(link.call("dashboard.attach"))["cards"]:
            hear("card.opened", card)
        self.dashboards.append((link, shown))
        for each in self.waiting():
            each.until = each.until and each.opened + ATTENDED

    @precondition(lambda self: self.dashboards)
    @rule()
    def detach(self):
        self.hang_up(self.dashboards.pop(0)[0])
        for each in self.waiting() if not self.dashboards else ():
            each.until = each.until and min(each.until, self.loop.jumped + UNATTENDED)

    @invariant()
    def everyone_sees_the_same_cards(self):
        cards = self.cards()
        expected = {each.id: each.ending for each in self.requests if each.has_card}
        assert {key: card["verdict"]["ending"] for key, card in cards.items()} == expected
        for each in self.waiting():
            left = each.until and (each.until - self.loop.jumped) * 1000
            deadline = cards[each.id]["deadline"]
            assert (deadline and deadline - activity.now_ms()) == pytest.approx(left, abs=3000)
        assert all(shown == cards for _, shown in self.dashboards)

    @invariant()
    def only_what_the_person_approved_runs(self):
        self.cards()
        for each in self.requests:
            if each.agent_left:
                assert isinstance(each.decision.exception(), JevtuiError)
            elif each.command == ASKED:
                assert each.decision.result()["effect"] == "ask"
            elif each.is_waiting:
                assert not each.decision.done()
            else:
                decision = each.decision.result()
                assert decision["effect"] == ("allow" if each.runs else "deny")
                assert (decision["exposure"] or {}).get("revealed", False) == each.is_revealed

    def teardown(self):
        with self.exits:
            self.engine.cancel()
            with suppress(asyncio.CancelledError):
                self.wait_for(self.engine)
            for each in self.requests:
                with suppress(JevtuiError):
                    self.wait_for(each.decision)
            for each in self.waiting():
                self.end(each, "withdrawn")
            rows = self.user.ledger_rows()
            assert {
                key: (row["effect"] == "allow", row["ending"]) for key, row in rows.items()
            } == {each.id: (each.runs, each.ending) for each in self.requests}


TestHoldLifeCycle = HoldLifeCycle.TestCase
TestHoldLifeCycle.settings = settings(max_examples=scaled(30), stateful_step_count=30)
