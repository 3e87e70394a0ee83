"""A tool call as features see it, just before it runs and just after."""

from dataclasses import dataclass

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.plan import Plan
from jevtui.protocol.guards import ToolResult
from jevtui.protocol.messages import ApprovalRequest
from jevtui.protocol.methods import Caller


@dataclass(frozen=True, eq=False)
class Call:
    # Its verdict's.
    id: str
    caller: Caller
    facts: Facts
    # An ask or a hold if the person, or `--auto`, had the last word.
    plan: Plan

    @property
    def request(self) -> ApprovalRequest:
        return self.facts.request


@dataclass(frozen=True)
class Outcome:
    caller: Caller
    # With the exit code. A feature changes `texts` to change what the model reads.
    result: ToolResult
    # Usually one. A script's tool makes several. There are none if the tool needed no approval, the
    # engine restarted meanwhile, or this is a later part of the same result.
    calls: list[Call]
