"""What a request's output may give away, so that it can be redacted."""

import os

from jevtui.features.approvals.case import Case
from jevtui.features.approvals.findings import Level
from jevtui.protocol.messages import Exposure
from jevtui.shell.effects import CHANGES, Kind

_LOOKS = frozenset({Kind.LIST, Kind.READ, Kind.SEARCH})
_PRINTS = frozenset({Kind.READ, Kind.SEARCH, Kind.SECRET})


def exposure_of(case: Case, *, is_gated: bool) -> Exposure | None:
    """Secrets that a rule of the person's lets through are only scrubbed, like any text."""
    searched = [
        finding.place.path.partition("/**")[0]
        for finding in case.findings
        if finding.place and (finding.effect.kind is Kind.SEARCH or "/**" in finding.place.path)
    ]
    if any(part.name[:1] == ("git",) for part in case.parts):
        searched.append(case.places.workspace)
    folders = tuple(filter(os.path.isdir, dict.fromkeys(searched)))
    secret = [
        finding
        for finding in case.findings
        if is_gated and finding.level is Level.SECRET and finding.effect.kind not in CHANGES
    ]
    if not secret:
        return Exposure(searched=folders) if folders else None
    only_prints = all(
        finding.level in (Level.FREE, Level.SECRET) or finding.effect.kind in _LOOKS
        for finding in case.findings
    )
    return Exposure(
        files=tuple(finding.place.path for finding in secret if finding.place),
        searched=folders,
        whole=only_prints and any(finding.effect.kind in _PRINTS for finding in secret),
    )
