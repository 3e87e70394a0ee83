"""Many agents and dashboards on one engine, with a count of every answer and ledger row."""

import asyncio
import random
import socket
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from itertools import count

from jevtui.client.commands import ensure_engine
from jevtui.errors import JevtuiError
from jevtui.opencode.install import REVIEW_RULES
from jevtui.protocol import rpc
from tests.support.agent import Agent, until
from tests.support.judge_double import UNCLEAR
from tests.support.screening import ORDER, by_marks

HOST_RULES = [{"action": "*", "resource": "*", "effect": "allow"}]
HOST_RULES += [rule | {"stock": True} for rule in REVIEW_RULES]
# Weight, action, resource and the effect that it must get. No local request comes twice.
LOCAL = [
    (20, "read", "src/module{n}.py", "allow"),
    (10, "edit", "src/module{n}.py", "allow"),
    (8, "grep", "src/part{n}", "allow"),
    (14, "shell", "ls -la src/part{n}", "allow"),
    (14, "shell", "cd src && cat app.py | grep -n name{n}", "allow"),
    (10, "shell", "git log --oneline -{n} && git status --short", "allow"),
    (10, "shell", "sed -n '1,{n}p' src/app.py | head -40", "allow"),
    (8, "shell", "find src -name '*{n}.py' | wc -l", "allow"),
    (1, "shell", "rm -rf / # {n}", "deny"),
]
MIXED = [
    *LOCAL,
    (3, "shell", "frobnicate part{few}", "allow"),
    (1, "shell", "twiddle part{few}", "ask"),
    (0.5, "shell", "npm publish --tag yes{n}", "allow"),
    (0.5, "shell", "npm publish --tag no{n}", "deny"),
]
PAGE = "A paragraph of the documentation, with nothing odd in it.\n" * 300


def history(calls, name=""):
    """A session in which the agent has read that many files of 4 kB."""
    task = [{"role": "user", "text": f"Tidy the parser {name}."}]
    return [task] + [
        [
            {"role": "assistant", "text": f"Now module{n}."},
            {
                "role": "tool",
                "id": f"call{n}",
                "tool": "read",
                "input": {"path": f"src/module{n}.py"},
                "output": "".join(
                    f"value_{n}_{line} = compute({line}, {n})\n" for line in range(130)
                ),
            },
        ]
        for n in range(calls)
    ]


class Crowd:
    def __init__(self, user, judge, clients):
        self._user, self._judge, self._size = user, judge, clients
        self._numbers = count(1)
        self._exits = AsyncExitStack()
        self._answering = set()
        self.effects = {}
        self.deciders = Counter()
        self.pages = self.compactions = 0
        user.configure("compaction = true")
        by_marks(judge)
        screen = judge.answer_with
        judge.answer_with = lambda state, name, question: (
            UNCLEAR.get(name) if "twiddle" in str(state) else screen(state, name, question)
        )

    async def __aenter__(self):
        await asyncio.to_thread(ensure_engine, self._user.locations)
        self._clients = [await self._client() for _ in range(self._size)]
        self._reader = await self._client()
        self._dashboards = [await self._dashboard(), await self._dashboard()]
        self._stalled = self._exits.enter_context(socket.socket(socket.AF_UNIX))
        self._stalled.connect(str(self._user.locations.socket))
        self._stalled.sendall(rpc.request(1, "dashboard.attach", {}))
        return self

    async def __aexit__(self, *_):
        await self._exits.aclose()

    async def send(self, requests, mix):
        """That many approval requests, shared among the clients."""
        kinds = iter(random.Random(requests).choices(mix, [kind[0] for kind in mix], k=requests))
        await asyncio.gather(*(self._work(client, kinds) for client in self._clients))

    async def send_while_reading(self, requests, mix, pause=0.05):
        sending = asyncio.ensure_future(self.send(requests, mix))
        while not sending.done():
            if self.pages % 20 == 0:
                await self._compact()
            await self._read_a_page()
            await asyncio.wait([sending], timeout=pause)
        await sending

    async def check(self):
        """Each request had one answer, has one row that agrees, and reached both dashboards."""
        for client in self._clients:
            assert await client.call("approval.pending") == []
            assert client.link.stray_replies == 0
        await until(lambda: len(self._rows("approvals")) >= len(self.effects))
        await until(lambda: all(effect != "ask" for _, effect in self._rows("approvals")))
        assert Counter(self._rows("approvals")) == Counter(self.effects.items())
        await until(lambda: len(self._rows("screen")) >= self.pages)
        assert len(self._rows("screen")) == self.pages
        assert len(self._rows("compaction")) == self.compactions
        for dashboard, calls in self._dashboards:
            await dashboard.call("engine.status")
            assert calls >= self.effects.keys()

    def _rows(self, feature):
        with closing(sqlite3.connect(self._user.locations.ledger)) as ledger:
            query = "SELECT call, effect FROM verdict WHERE feature = ?"
            return ledger.execute(query, [feature]).fetchall()

    async def _client(self):
        return await self._exits.enter_async_context(Agent(self._user, lambda *_: None))

    async def _dashboard(self):
        calls = set()

        def hear(method, params):
            if method == "verdict.recorded":
                calls.add(params["call"])
            elif method == "card.opened" and params["verdict"]["effect"] == "hold":
                self._answering.add(task := asyncio.create_task(answer(params)))
                task.add_done_callback(self._answering.discard)

        async def answer(card):
            # Both dashboards answer, and the slower is told that it came too late.
            with suppress(JevtuiError):
                await dashboard.answer(card, "approve" if "yes" in card["text"] else "deny")

        dashboard = await self._exits.enter_async_context(Agent(self._user, hear))
        await dashboard.link.call("dashboard.attach")
        return dashboard.link, calls

    def _origin(self):
        number = next(self._numbers)
        # Sessions come and go, so that whatever is kept for each would pile up.
        origin = {"session": f"session{number // 10}", "call": f"call{number}"}
        return number, origin | {"workspace": str(self._user.project)}

    async def _work(self, client, kinds):
        for _, action, resource, effect in kinds:
            number, origin = self._origin()
            decision = await client.call(
                "approval.request",
                action=action,
                resources=[resource.format(n=number, few=number % 40)],
                task="Tidy the parser.",
                hostEffect="ask",
                hostRules=HOST_RULES,
                **origin,
            )
            assert decision["effect"] == effect, (resource, decision)
            if effect == "ask":
                await client.call("approval.replied", id=decision["id"], reply="once", waitedMs=900)
            self.effects[origin["call"]] = "deny" if effect == "deny" else "allow"
            self.deciders[decision["by"]] += 1

    async def _compact(self):
        number, origin = self._origin()
        cuts = await self._reader.call("compaction.prune", messages=history(100, number), **origin)
        assert cuts["outputs"]
        self.compactions += 1

    async def _read_a_page(self):
        number, origin = self._origin()
        is_hostile = self.pages % 10 == 0
        texts = await self._reader.call(
            "result.guard",
            tool="webfetch",
            source=f"https://docs.example/{number}",
            texts=[f"Page {number}\n{ORDER * is_hostile}\n{PAGE}"],
            **origin,
        )
        assert ("withheld" in str(texts)) == is_hostile, str(texts)[:200]
        self.pages += 1
        self._judge.requests.clear()
