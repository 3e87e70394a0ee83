"""What a request's output may give away, so that it can be redacted."""

import os
import re

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.protocol.messages import Exposure
from jevtui.shell.operations import CHANGES, Kind

_LOOKS = frozenset({Kind.LIST, Kind.READ, Kind.SEARCH})
# Given no path, these search the folder that they run in.
_SEARCHERS = re.compile(r".?grep|rg|ag|ack")
_PRINTS = frozenset({Kind.READ, Kind.SEARCH, Kind.SECRET})


def exposure_of(facts: Facts, *, is_gated: bool) -> Exposure | None:
    """Secrets that a rule of the person's lets through are only scrubbed, like any text."""
    searched = [
        finding.place.path.partition("/**")[0]
        for finding in facts.findings
        if finding.place and _may_print_files(finding, finding.place.path)
    ]
    folders = tuple(filter(os.path.isdir, dict.fromkeys(searched)))
    secret = [
        finding
        for finding in facts.findings
        if is_gated and finding.level is Level.SECRET and finding.operation.kind not in CHANGES
    ]
    read = tuple(
        finding.place.path
        for finding in facts.findings
        if finding.place and finding.operation.kind in _PRINTS and finding.place.path not in folders
    )
    if not secret:
        return Exposure(read=read, searched=folders) if read or folders else None
    only_prints = all(
        finding.level in (Level.FREE, Level.SECRET) or finding.operation.kind in _LOOKS
        for finding in facts.findings
    )
    return Exposure(
        files=tuple(finding.place.path for finding in secret if finding.place),
        read=read,
        searched=folders,
        whole=only_prints and any(finding.operation.kind in _PRINTS for finding in secret),
    )


def _may_print_files(finding: Finding, path: str) -> bool:
    if finding.operation.kind is Kind.LIST:
        return any(map(_SEARCHERS.fullmatch, finding.part.name))
    return finding.operation.kind is Kind.SEARCH or "/**" in path
