"""Where verdicts and news go: to the ledger and to every attached dashboard."""

from collections import OrderedDict

from jevtui.engine.connection import Connection
from jevtui.ledger.store import Ledger
from jevtui.protocol import rpc
from jevtui.protocol.messages import Mark, Verdict

RECENT_VERDICTS = 200


class Feed:
    def __init__(self, ledger: Ledger, earlier: list[Verdict]) -> None:
        self._ledger = ledger
        self._recent = OrderedDict((verdict.id, verdict) for verdict in earlier)
        self.dashboards: set[Connection] = set()

    @property
    def recent(self) -> list[Verdict]:
        return list(self._recent.values())

    def record(self, verdict: Verdict, *, durably: bool) -> None:
        if durably:
            self._ledger.record(verdict)
        self._recent[verdict.id] = verdict
        if len(self._recent) > RECENT_VERDICTS:
            self._recent.popitem(last=False)
        self.publish("verdict.recorded", verdict)

    def find(self, verdict_id: str) -> Verdict | None:
        return self._recent.get(verdict_id)

    async def save_now(self) -> None:
        """Unless the ledger is failing, which its `problem` tells the person."""
        if not self._ledger.problem:
            await self._ledger.flush()

    def mark(self, mark: Mark) -> None:
        self._ledger.mark(mark)
        if verdict := self._recent.get(mark.id):
            self.record(verdict.model_copy(update={"wrong": mark.wrong}), durably=False)

    def publish(self, method: str, params: object) -> None:
        if self.dashboards:
            line = rpc.notification(method, params)
            for dashboard in self.dashboards:
                dashboard.send_soon(line, is_news=True)
