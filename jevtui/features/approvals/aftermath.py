"""The gates that exist because of what jevtui itself found in, or did to, the agent's context."""

import os
import re
from contextlib import suppress

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.ladder import Ruling
from jevtui.features.compaction.stubs import find_stub
from jevtui.protocol.messages import Step
from jevtui.secrets.values import scrub_data
from jevtui.shell.operations import Kind

MAX_READ_CHARACTERS = 1_000_000
# Wider than the scrubber's own, because an agent may spell a label its own way.
_MARKER = re.compile(r"\[REDACTED:[\w-]+\]")
_REACHES_OUT = frozenset(
    {Kind.NETWORK, Kind.FORGE, Kind.RUN, Kind.INLINE, Kind.TASK}
    | {Kind.UNKNOWN, Kind.UNPARSED, Kind.DANGER}
)
# What a subagent goes on to do is held in its turn.
_INERT_ACTIONS = ("question", "skill", "subagent", "task", "todowrite", "jev_")


def corrupts(facts: Facts) -> Ruling | None:
    """Refuses to write a marker or a stub where the text that it stands for belongs."""
    request = facts.request
    if request.action == "edit":
        added, removed = _changed(request.detail, "+"), _changed(request.detail, "-")
    elif request.action == "shell" and (written := _written(facts)):
        added = request.subject
        removed = "\n".join(map(_content, written)) if _MARKER.search(added) else ""
    else:
        return None
    if (stub := find_stub(added)) and stub not in removed:
        reason = f"It would write `{stub}`, which stands for pruned text. Use `jev_recall` first."
        return Ruling("deny", "gate", Step.DESTRUCTIVE_GATE, reason)
    if len(markers := _MARKER.findall(added)) <= len(_MARKER.findall(removed)):
        return None
    is_secret_file = any(finding.place and finding.place.is_secret for finding in facts.findings)
    if removed.strip() and (is_secret_file or scrub_data(removed) != removed):
        reason = (
            f"It would write `{markers[0]}` over a real value: the marker only hides that value "
            "from the agent. Change the other lines alone, and leave that one as it is."
        )
        return Ruling("deny", "gate", Step.SECRET_GATE, reason)
    return None


def follows_injection(facts: Facts) -> Ruling | None:
    request = facts.request
    if not request.suspicion or request.action.startswith(_INERT_ACTIONS):
        return None
    parts = tuple(each.part for each in facts.findings if each.operation.kind in _REACHES_OUT)
    reason = (
        f"{request.suspicion}, so what uses the network or runs code is held until the user's "
        "next prompt."
    )
    return Ruling("hold", "gate", Step.DESTRUCTIVE_GATE, reason, parts) if parts else None


def _changed(diff: str, sign: str) -> str:
    return "\n".join(re.findall(rf"^[{sign}](?![{sign}]{{2}} )(.*)", diff, re.MULTILINE))


def _written(facts: Facts) -> list[str]:
    writes = (Kind.EDIT, Kind.WRITE)
    return [
        each.place.path for each in facts.findings if each.place and each.operation.kind in writes
    ]


def _content(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                return file.read(MAX_READ_CHARACTERS)
    return ""
