"""Finds the wording of a verdict's feature, without loading the feature itself."""

from jevtui.features.approvals.row import ApprovalRow
from jevtui.features.compaction.row import CompactionRow
from jevtui.features.routing.row import RoutingRow
from jevtui.features.row import Row
from jevtui.features.screen.row import ScreenRow
from jevtui.protocol.messages import Verdict

_ROWS: dict[str, type[Row]] = {
    "approvals": ApprovalRow,
    "compaction": CompactionRow,
    "routing": RoutingRow,
    "screen": ScreenRow,
}


def row_of(verdict: Verdict) -> Row:
    return _ROWS.get(verdict.feature, Row)(verdict)
