"""Refuses to write a secret's marker, or a pruned text's stub, in place of the real text."""

import re
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.compaction.stubs import find_stub
from jevtui.features.scrub.restoring import misplaced
from jevtui.features.scrub.scanned_files import read_text
from jevtui.protocol.messages import ApprovalRequest, Step
from jevtui.secrets.file_values import values_of
from jevtui.secrets.markers import MARKER, tagged_markers
from jevtui.shell.operations import Kind

# Wider than the scrubber's own, because an agent may spell a label its own way.
_ANY_MARKER = re.compile(r"\[REDACTED:[\w-]+\]")
_AS_A_VALUE = re.compile(
    rf"""(?:^|(?<![=!])=|:)[ \t]*["']?({MARKER.pattern})["']?[,;)]*\r?$""", re.MULTILINE
)
_PROSE = (".md", ".mdx", ".rst", ".adoc")
_ONLY_LOOKS = frozenset({Kind.LIST, Kind.READ, Kind.SEARCH})


class Refusal(NamedTuple):
    step: Step
    reason: str


def placeholder_refusal(request: ApprovalRequest, findings: list[Finding]) -> Refusal | None:
    written = [each for each in findings if each.operation.kind in (Kind.EDIT, Kind.WRITE)]
    if request.action == "edit":
        added, removed = _changed(request.detail, "+"), _changed(request.detail, "-")
    elif request.action == "shell" and (written or not all(map(_only_looks, findings))):
        added, removed = request.subject, ""
    else:
        return None
    if written and (stub := find_stub(added)) and stub not in removed:
        reason = f"It would write `{stub}`, which stands for pruned text. Use `jev_recall` first."
        return Refusal(Step.DESTRUCTIVE_GATE, reason)
    if not _ANY_MARKER.search(added):
        return None
    places = [each.place for each in written if each.place]
    content = "\n".join([*(read_text(place.path) for place in places), removed])
    if markers := [marker for marker in tagged_markers(added) if marker not in content]:
        return Refusal(Step.SECRET_GATE, misplaced(markers[0]))

    # A marker with no tag is a mere mention, unless it takes the place of a value.
    replaced = removed if request.action == "edit" else content
    markers = _ANY_MARKER.findall(added)
    if not written or len(markers) <= len(_ANY_MARKER.findall(replaced)):
        return None
    is_secret_file = any(place.is_secret for place in places)
    values = values_of(content, is_example=False, every_value=is_secret_file).labels
    if any(value in replaced and value not in added for value in values):
        reason = (
            f"It would write `{markers[0]}` over a real value. Read the file again, and with an "
            "editing tool copy the marker that it shows, exactly: the value is then kept."
        )
        return Refusal(Step.SECRET_GATE, reason)
    is_prose = all(place.path.endswith(_PROSE) for place in places) or _ANY_MARKER.search(content)
    if not is_prose and (value := _AS_A_VALUE.search(added)):
        return Refusal(Step.SECRET_GATE, misplaced(value[1]))
    return None


def _only_looks(finding: Finding) -> bool:
    return finding.level is Level.FREE or finding.operation.kind in _ONLY_LOOKS


def _changed(diff: str, sign: str) -> str:
    return "\n".join(re.findall(rf"^[{sign}](?![{sign}]{{2}} )(.*)", diff, re.MULTILINE))
