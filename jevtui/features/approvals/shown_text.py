"""What a card or the judge may be shown of the files behind a request."""

import os
from collections.abc import Iterator
from pathlib import Path

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.hidden_code import HiddenCode
from jevtui.features.approvals.path_rules import is_kept_from_reading
from jevtui.features.approvals.places import Place
from jevtui.features.scrub.scanned_files import scanned_files
from jevtui.secrets.file_values import known_in
from jevtui.secrets.markers import replace
from jevtui.shell.operations import Kind
from jevtui.shell.task_files import READERS


def shown_detail(facts: Facts) -> str:
    """An edit's diff without its files' secrets, which a few lines alone may not give away."""
    detail = facts.request.detail
    if facts.request.action != "edit":
        return detail
    paths = {finding.place.path for finding in facts.findings if finding.place}
    files = scanned_files.values_in(paths, facts.request.workspace, every_value=True)
    return replace(detail, known_in(detail, files))


def shown_code(facts: Facts) -> HiddenCode:
    """None of it, if some comes from a file that a rule keeps the agent from reading."""
    if facts.runs.text and any(is_kept_from_reading(place, facts) for place in _code_files(facts)):
        return HiddenCode("", is_whole=False)
    return facts.runs


def _code_files(facts: Facts) -> Iterator[Place]:
    for finding in facts.findings:
        if finding.operation.path and finding.operation.kind is Kind.RUN:
            yield facts.places.locate(finding.operation.path)
    if any(part.parent for part in facts.parts):
        yield from task_files(facts)


def task_files(facts: Facts) -> Iterator[Place]:
    """Those from which the bodies of the request's tasks may come."""
    for finding in facts.findings:
        if finding.place and finding.operation.kind in (Kind.TASK, Kind.INSTALL):
            # A task runner looks upwards for its file.
            folders = Path(finding.place.path, "_").parents
            names = [name for names, _ in READERS.values() for name in names]
            paths = (str(folder / name) for folder in folders for name in names)
            yield from map(facts.places.locate, filter(os.path.isfile, paths))
