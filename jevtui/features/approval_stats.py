"""`/jev-approval-stats`."""

from collections.abc import Sequence

from jevtui.features.feature import Command, Feature
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller
from jevtui.settings.models import Project


class ApprovalStats(Feature):
    def commands(self, project: Project) -> Sequence[Command]:
        return [Command("jev-approval-stats", "Show how requests were decided", self._report)]

    async def _report(self, caller: Caller, origin: Origin, _: str) -> str:
        from jevtui.ledger.reading import Period
        from jevtui.ledger.report import COMMANDS, headlines, sections
        from jevtui.ledger.statistics import read_statistics

        statistics = await read_statistics(self.services.locations.ledger, Period())
        lines = [f"{name}: {value}" for name, value in headlines(statistics.total)]
        for count in sections(statistics).get(COMMANDS, []):
            lines.append(f"- {count.label}: {count.note}")
        return "\n".join(lines)
