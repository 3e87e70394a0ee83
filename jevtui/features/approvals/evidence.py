"""Asks git what a deletion, overwrite or reset would lose for good."""

import os
from typing import NamedTuple

from jevtui.features.approvals.findings import Finding, Level
from jevtui.features.approvals.git_status import unsaved_files
from jevtui.features.approvals.places import Place, Zone, is_within
from jevtui.secrets.names import has_wildcard
from jevtui.shell.effects import Kind
from jevtui.text import counted

NAMES_SHOWN = 3
# The commands that drop changes without naming paths, and the states of the files that they lose.
_WHOLESALE = {"reset": "M", "checkout": "M", "switch": "M", "clean": "?!"}


class Evidence(NamedTuple):
    findings: list[Finding]
    # In words, for the card and the judge; empty if the request puts nothing at risk.
    loses: str = ""


async def with_evidence(findings: list[Finding], workspace: str, *, asks_git: bool) -> Evidence:
    """The findings, with those that may lose work weighed again by what git says."""
    at_risk = {
        index: path
        for index, finding in enumerate(findings)
        if (path := _path_at_risk(finding, findings, workspace))
    }
    if not at_risk:
        return Evidence(findings)
    folders = sorted(set(map(_fixed_folder, at_risk.values())))
    states = await unsaved_files(workspace, folders) if asks_git else None
    weighed = list(findings)
    lost: dict[str, str] = {}
    for index, path in at_risk.items():
        finding = findings[index]
        files = None if states is None else _lost_files(finding, path, states, workspace)
        lost |= files or {}
        if finding.level in (Level.NEEDS_TRUST, Level.UNCERTAIN):
            weighed[index] = _reweigh(finding, files, is_guess=_fixed_folder(path) != path)
    return Evidence(weighed, "Git cannot say." if states is None else _describe(lost, workspace))


def _path_at_risk(finding: Finding, findings: list[Finding], workspace: str) -> str | None:
    name = finding.part.name
    if finding.effect.kind is Kind.DANGER and name[0:1] == ("git",) and name[-1] in _WHOLESALE:
        here = finding.part.argv[1] == name[-1] and not any(
            f.part.name == ("cd",) for f in findings
        )
        return workspace if here else None
    if not (finding.may_lose_work and finding.place):
        return None
    path = finding.place.path
    if finding.effect.kind is Kind.WRITE:
        return path if os.path.exists(path) else None
    # What an earlier part moves here is lost as well, and git sees it under its old name.
    moves = any(other.effect.kind is Kind.MOVE for other in findings)
    return f"{workspace}/**" if moves else path


def _lost_files(
    finding: Finding, path: str, states: dict[str, str], workspace: str
) -> dict[str, str]:
    root = _fixed_folder(path)
    kinds = "M" if finding.effect.kind is Kind.DISCARD else "M?!"
    if finding.effect.kind is Kind.DANGER:
        kinds = _WHOLESALE[finding.part.name[-1]]
        kinds = kinds if "x" in "".join(finding.part.arguments).lower() else kinds.strip("!")
    return {
        file: state
        for file, state in states.items()
        if state in kinds
        and (is_within(file, root) or (is_within(root, file) and os.path.lexists(root)))
        and not (state != "M" and _is_build_output(file, workspace))
    }


def _reweigh(finding: Finding, lost: dict[str, str] | None, *, is_guess: bool) -> Finding:
    assert finding.place
    if lost == {} or (lost is None and finding.effect.kind is Kind.WRITE):
        return finding
    if lost is None or is_guess:
        # A glob's matches have findings of their own; what a search will find is not known.
        is_expanded = (
            lost is not None and "**" not in finding.place.path and has_wildcard(finding.place.path)
        )
        if is_expanded or (finding.place.is_build_output and finding.effect.kind is Kind.DELETE):
            return finding
        return finding._replace(
            level=Level.UNCERTAIN, why=f"{finding.why}, which git may not bring back"
        )
    is_output = finding.place.name.endswith((".log", ".out", "output.txt"))
    if finding.effect.kind is Kind.WRITE and (is_output or set(lost.values()) == {"!"}):
        return finding
    is_tree = os.path.isdir(finding.place.path) and "?" in lost.values()
    loses_work = finding.effect.kind is not Kind.WRITE and ("M" in lost.values() or is_tree)
    level = Level.DESTRUCTIVE if loses_work else Level.UNCERTAIN
    return finding._replace(level=level, why=f"{finding.why}, which git cannot bring back")


def _is_build_output(file: str, workspace: str) -> bool:
    return Place(file, Zone.WORKSPACE, os.path.relpath(file, workspace)).is_build_output


def _fixed_folder(path: str) -> str:
    while has_wildcard(path) and not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


def _describe(lost: dict[str, str], workspace: str) -> str:
    sentences = []
    for state, noun, suffix in (
        ("M", "file", " with uncommitted changes"),
        ("?", "untracked file", ""),
        ("!", "ignored path", ""),
    ):
        if names := [os.path.relpath(file, workspace) for file in lost if lost[file] == state]:
            listed = ", ".join(names[:NAMES_SHOWN] + ["…"] * (len(names) > NAMES_SHOWN))
            sentences.append(f"{counted(len(names), noun)}{suffix} ({listed})")
    return "; ".join(sentences) or "Nothing that git or a build cannot bring back."
