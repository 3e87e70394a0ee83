"""Refuses to write a secret's marker, or a pruned text's stub, in place of the real text."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding
from jevtui.features.compaction.stubs import find_stub
from jevtui.protocol.messages import ApprovalRequest, Step
from jevtui.secrets.values import scrub_data
from jevtui.shell.operations import Kind

MAX_READ_CHARACTERS = 1_000_000
# Wider than the scrubber's own, because an agent may spell a label its own way.
_MARKER = re.compile(r"\[REDACTED:[\w-]+\]")


class Refusal(NamedTuple):
    step: Step
    reason: str


def placeholder_refusal(request: ApprovalRequest, findings: list[Finding]) -> Refusal | None:
    if request.action == "edit":
        added, removed = _changed(request.detail, "+"), _changed(request.detail, "-")
    elif request.action == "shell" and (written := _written(findings)):
        added = request.subject
        removed = "\n".join(map(_content, written)) if _MARKER.search(added) else ""
    else:
        return None
    if (stub := find_stub(added)) and stub not in removed:
        reason = f"It would write `{stub}`, which stands for pruned text. Use `jev_recall` first."
        return Refusal(Step.DESTRUCTIVE_GATE, reason)
    if len(markers := _MARKER.findall(added)) <= len(_MARKER.findall(removed)):
        return None
    is_secret_file = any(finding.place and finding.place.is_secret for finding in findings)
    if removed.strip() and (is_secret_file or scrub_data(removed) != removed):
        reason = (
            f"It would write `{markers[0]}` over a real value: the marker only hides that value "
            "from the agent. Change the other lines alone, and leave that one as it is."
        )
        return Refusal(Step.SECRET_GATE, reason)
    return None


def _changed(diff: str, sign: str) -> str:
    return "\n".join(re.findall(rf"^[{sign}](?![{sign}]{{2}} )(.*)", diff, re.MULTILINE))


def _written(findings: list[Finding]) -> list[str]:
    writes = (Kind.EDIT, Kind.WRITE)
    return [each.place.path for each in findings if each.place and each.operation.kind in writes]


def _content(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                return file.read(MAX_READ_CHARACTERS)
    return ""
