"""The code that a command line runs without showing it: the bodies of tasks and scripts."""

import glob
import os
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.places import Place, Places, Zone, is_within
from jevtui.secrets.values import may_hide_code, scrub_data
from jevtui.shell.operations import CHANGES, Kind, Part

MAX_SCRIPTS = 20
# For all the scripts of one line, and well past what the judge is shown.
MAX_SCRIPT_BYTES = 64 * 1024
# How ELF and Mach-O programs begin.
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_ECHOES = frozenset({("cat",), ("echo",), ("printf",), ("tee",)})


class HiddenCode(NamedTuple):
    text: str
    # False if the line may run a script that is neither in this text nor in the line.
    is_whole: bool


def hidden_code(
    subject: str, parts: list[Part], findings: list[Finding], places: Places
) -> HiddenCode:
    inner = [part.prefix + part.text for part in parts if part.parent]
    texts = [text for text in inner if text not in subject]
    room = MAX_SCRIPT_BYTES
    last_runs = {
        finding.operation.path: index
        for index, finding in enumerate(findings)
        if finding.operation.kind is Kind.RUN and finding.operation.path
    }
    is_whole = len(last_runs) <= MAX_SCRIPTS
    for path, index in list(last_runs.items())[:MAX_SCRIPTS]:
        script = places.locate(path)
        earlier = [each for each in findings[:index] if each.part is not findings[index].part]
        body = _body(script, room)
        if body is None or _may_be_replaced(script, earlier):
            is_whole = False
        elif body:
            texts.append(f"# {script.name}\n{body}")
            room -= len(body)
    text = "\n".join(texts)
    return HiddenCode(scrub_data(text), is_whole and not may_hide_code(text))


def _body(script: Place, room: int) -> str | None:
    """Empty if there is no text to show, and None if there is some that cannot be shown."""
    if script.zone is Zone.UNKNOWN or "*" in script.path:
        return None
    if not os.path.lexists(script.path):
        # Some interpreters add a suffix.
        return None if glob.glob(f"{glob.escape(script.path)}.*") else ""
    if not os.path.isfile(script.path):
        return None
    try:
        with open(script.path, "rb") as file:
            content = file.read(room + 1)
    except OSError:
        return None
    if content.startswith(_COMPILED):
        return ""
    may_leave = script.zone in (Zone.WORKSPACE, Zone.SCRATCH) and not script.is_secret
    return content.decode(errors="replace") if may_leave and len(content) <= room else None


def _may_be_replaced(script: Place, earlier: list[Finding]) -> bool:
    """Whether earlier parts may put text there that the line does not spell out."""
    acts = [each for each in earlier if each.level > Level.FREE and each.part.name != ("chmod",)]
    reads = any(each.operation.kind in (Kind.READ, Kind.SEARCH) for each in earlier)
    if not reads and all(
        each.part.name in _ECHOES or each.part.name == ("mkdir",) for each in acts
    ):
        return False
    return (bool(acts) and not os.path.lexists(script.path)) or any(
        each.operation.kind in CHANGES
        and each.place
        and is_within(script.path, each.place.path.partition("/**")[0])
        for each in acts
    )
