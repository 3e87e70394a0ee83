"""Wires the engine together and serves it until it is stopped or idle."""

import asyncio
import logging
import os
import signal
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from jevtui import __version__
from jevtui.engine.alerts import Alerts
from jevtui.engine.answers import Answers
from jevtui.engine.approvals import Approvals
from jevtui.engine.config import ConfigWriter
from jevtui.engine.connection import Connection
from jevtui.engine.feed import RECENT_VERDICTS, Feed
from jevtui.engine.judge_health import JudgeHealth
from jevtui.engine.stages import Stages
from jevtui.engine.terminals import Terminals
from jevtui.errors import JevtuiError
from jevtui.features.feature import Feature, Services
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.ledger.store import Ledger
from jevtui.locations import Locations
from jevtui.processes import require_person
from jevtui.protocol import PROTOCOL_VERSION
from jevtui.protocol.cards import AnyCard
from jevtui.protocol.guards import ToolResult
from jevtui.protocol.messages import (
    ApprovalReply,
    ApprovalRequest,
    Empty,
    Eviction,
    Glance,
    Mark,
    Snapshot,
    Status,
    StatusQuery,
    Verdict,
)
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.loading import LiveSettings

log = logging.getLogger(__name__)

PRUNE_EVERY_SECONDS = 6 * 3600
# A ledger that is locked or slow costs the dashboard its first rows, and holds up no request.
RECALL_SECONDS = 0.5
# Whoever started the engine has had its first answers by then.
WARM_UP_AFTER_SECONDS = 1


async def serve(locations: Locations, build: list[int], idle_seconds: float) -> None:
    ledger = Ledger(locations.ledger)
    try:
        recalling = asyncio.create_task(ledger.take_over(RECENT_VERDICTS))
        await asyncio.wait([recalling], timeout=RECALL_SECONDS)
        earlier = recalling.result() if recalling.done() else []
        await Engine(locations, build, ledger, earlier).run(idle_seconds)
    finally:
        await ledger.close()


class Engine:
    def __init__(
        self, locations: Locations, build: list[int], ledger: Ledger, earlier: list[Verdict]
    ) -> None:
        self._locations, self._build, self._ledger = locations, build, ledger
        self._settings = LiveSettings(locations.config)
        self._cache = ReplyCache(ledger)
        self._judges = Judges(locations, self._settings, self._cache)
        self._judge_health = JudgeHealth(self._judges)
        self._feed = Feed(ledger, earlier)
        save = partial(self._feed.record, durably=True)
        self._services = Services(locations, self._settings, self._judges, save, self._feed.publish)
        self._inbox = self._services.inbox
        stages = Stages(self._services.sessions, self._load_features)
        self._approvals = Approvals(self._services, self._feed, stages)
        self._answers = Answers(self._services, self._feed, stages, self._approvals)
        self._clients: set[Connection] = set()
        self._last_used = time.monotonic()
        self._stopping = asyncio.Event()
        self._methods = {
            "engine.status": Method(StatusQuery, self._status),
            "dashboard.attach": Method(Empty, self._attach),
            "inbox.list": Method(Empty, self._list_inbox),
            "verdict.mark": Method(Mark, self._mark),
            "cache.evict": Method(Eviction, self._evict),
        }
        self._alerts = Alerts(self._services)
        self._terminals = Terminals(self._services, self._answers.take)
        config = ConfigWriter(locations.config, self._changed)
        for part in (
            self._approvals,
            self._answers,
            stages,
            config,
            self._judge_health,
            self._alerts,
            self._terminals,
        ):
            self._serve(part.methods)
        self._features: list[Feature] = []

    def all_methods(self) -> dict[str, Method]:
        self._load_features()
        return self._methods

    def _load_features(self) -> list[Feature]:
        """Put off until one is needed, so that the engine answers sooner after its start."""
        if not self._features:
            from jevtui.engine.toolbox import Toolbox
            from jevtui.features.registry import all_features

            self._features = all_features(self._services)
            self._serve(Toolbox(self._services, self._features).methods)
            for feature in self._features:
                self._serve(feature.methods)
        return self._features

    async def _warm_up(self) -> None:
        """Do what the start has put off, before the agent's first call has to wait for it."""
        await asyncio.sleep(WARM_UP_AFTER_SECONDS)
        # After an upgrade, a later import would also mix two builds.
        self._load_features()
        for message in (ApprovalReply, Glance, ToolResult, Verdict):
            message.model_rebuild()
        request = ApprovalRequest(workspace=os.sep, action="shell", resources=["ls | head -n 1"])
        await self._services.planner.gather(request)

    def _serve(self, methods: Mapping[str, Method]) -> None:
        assert not methods.keys() & self._methods.keys(), "a method has one handler"
        self._methods |= methods

    def _find_method(self, name: str) -> Method | None:
        return self._methods.get(name) or self.all_methods().get(name)

    async def run(self, idle_seconds: float) -> None:
        loop = asyncio.get_running_loop()
        for stop in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stop, self._stopping.set)
        server = await loop.create_unix_server(
            lambda: Connection(self._find_method, self._clients.add, self._disconnected),
            self._locations.socket,
            # A client that finds the queue full is turned away as if there were no engine.
            backlog=socket.SOMAXCONN,
        )
        self._socket_file = self._locations.socket.stat()
        log.info("jevtui %s is listening on %s", __version__, self._locations.socket)
        warming_up = asyncio.create_task(self._warm_up())
        try:
            await self._keep_house(idle_seconds)
        finally:
            warming_up.cancel()
            if self._is_reachable():
                self._locations.socket.unlink()
            server.close()
            for entry in self._inbox.waiting:
                entry.withdraw("fail", "The engine was stopped while it waited.")
            # Let the holds' denials go out before their sockets close.
            await asyncio.sleep(0.01)
            for client in list(self._clients):
                client.close()
            await self._judges.aclose()

    def _is_reachable(self) -> bool:
        """Whether the socket's file is still there, and not a later engine's."""
        try:
            return os.path.samestat(self._locations.socket.stat(), self._socket_file)
        except OSError:
            return False

    async def _keep_house(self, idle_seconds: float) -> None:
        pruned, seen = 0.0, None
        while not self._stopping.is_set():
            settings = self._settings.current()
            if settings and time.time() - pruned > PRUNE_EVERY_SECONDS:
                pruned = time.time()
                self._ledger.prune(settings.ledger.keep_days)
                self._services.sessions.prune(settings.ledger.keep_days)
            if (state := (id(settings), self._settings.problem, self._ledger.problem)) != seen:
                seen = state
                await self._changed()
            is_unused = not self._clients and not self._inbox.cards
            if is_unused and time.monotonic() - self._last_used > idle_seconds:
                return
            # Without its socket nobody can reach this engine, and its lock keeps others out.
            if not self._is_reachable():
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), min(1, idle_seconds))

    async def _changed(self) -> None:
        await self._approvals.reconsider()
        self._feed.publish("engine.changed", Empty())

    def _disconnected(self, client: Connection) -> None:
        self._clients.discard(client)
        self._last_used = time.monotonic()
        # Features first, which may need to know what was still waiting.
        for feature in self._features:
            feature.disconnected(client)
        for entry in self._inbox.waiting:
            if entry.owner is client:
                entry.withdraw("host", "OpenCode went away while it waited.")
        self._terminals.disconnected(client)
        self._feed.dashboards.discard(client)
        self._inbox.set_attended(bool(self._feed.dashboards))

    async def _status(self, client: Caller, query: StatusQuery) -> Status:
        settings = self._settings.current()
        problems = {"config": self._settings.problem, "ledger": self._ledger.problem}
        problems["notify"] = self._alerts.problem
        judge = ""
        try:
            judge = self._judge_health.describe()
        except JevtuiError as error:
            problems["judge"] = str(error)
        return Status(
            version=__version__,
            protocol=PROTOCOL_VERSION,
            build=self._build,
            pid=os.getpid(),
            config=str(self._settings.path),
            judge=judge,
            trusted=bool(settings and settings.for_project(query.project).trusted),
            waiting=len(self._inbox.waiting),
            problems={part: problem for part, problem in problems.items() if problem},
        )

    async def _attach(self, client: Caller, _: Empty) -> Snapshot:
        if isinstance(client, Connection) and not client.is_closed:
            self._feed.dashboards.add(client)
            self._inbox.set_attended(True)
        cards = [card for card in self._answers.cards if card.kind == "approval"]
        return Snapshot(cards=cards, verdicts=self._feed.recent)

    async def _list_inbox(self, client: Caller, _: Empty) -> list[AnyCard]:
        return self._inbox.cards

    async def _mark(self, client: Caller, mark: Mark) -> None:
        require_person(client.pid)
        self._feed.mark(mark)
        await self._ledger.flush_or_raise()

    async def _evict(self, client: Caller, eviction: Eviction) -> None:
        # Asking again until the scores fall right would be a way round the judge.
        require_person(client.pid)
        self._cache.evict(eviction.key or "")
        await self._ledger.flush_or_raise()
