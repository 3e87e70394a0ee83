"""What a request's output may give away, so that it can be redacted."""

import os
import re

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Finding, Level
from jevtui.protocol.messages import Exposure
from jevtui.shell.operations import CHANGES, Kind, Part

_LOOKS = frozenset({Kind.LIST, Kind.READ, Kind.SEARCH})
# Given no path, these search the folder that they run in.
_SEARCHERS = re.compile(r".?grep|rg|ag|ack")
_PRINTS = frozenset({Kind.READ, Kind.SEARCH, Kind.SECRET})


def exposure_of(facts: Facts, *, is_gated: bool) -> Exposure | None:
    """Secrets that a rule of the person's lets through are only scrubbed, like any text."""
    folders, directories = _searches(facts.findings)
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
        exposure = Exposure(read=read, searched=folders, directories=directories)
        return exposure if read or folders else None
    only_prints = all(
        finding.level in (Level.FREE, Level.SECRET) or finding.operation.kind in _LOOKS
        for finding in facts.findings
    )
    return Exposure(
        files=tuple(finding.place.path for finding in secret if finding.place),
        read=read,
        searched=folders,
        directories=directories,
        whole=only_prints and any(finding.operation.kind in _PRINTS for finding in secret),
    )


def _searches(findings: list[Finding]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The folders that are searched, and those in which a search starts."""
    given: dict[Part, list[str]] = {}
    starts: list[tuple[Part, str]] = []
    for finding in findings:
        part, kind, place = finding.part, finding.operation.kind, finding.place
        if place and kind is Kind.LIST:
            if any(map(_SEARCHERS.fullmatch, part.name)):
                starts.append((part, place.path))
        elif place and (kind is Kind.SEARCH or "/**" in place.path):
            given.setdefault(part, []).append(place.path)
    searched = [path for paths in given.values() for path in paths]
    # A word that is no path may be a revision or a filter, which leaves the whole folder searched.
    confined = {part for part, paths in given.items() if all(map(os.path.exists, paths))}
    searched += (folder for part, folder in starts if part not in confined)
    return _folders(searched), _folders([folder for _, folder in starts])


def _folders(paths: list[str]) -> tuple[str, ...]:
    return tuple(filter(os.path.isdir, dict.fromkeys(path.partition("/**")[0] for path in paths)))
