"""Whether calls do reach jevtui, in this project and in the latest sessions."""

import asyncio
from collections.abc import Iterator

from jevtui.client.checks.check import Check, Situation
from jevtui.client.unguarded import find_gaps
from jevtui.errors import JevtuiError
from jevtui.opencode.config import unreviewed_actions
from jevtui.opencode.project_config import project_configs


def check_guarding(situation: Situation) -> Iterator[Check]:
    locations = situation.locations
    if not locations.has_plugin:
        return
    for gap in asyncio.run(find_gaps(locations, situation.directory, locations.opencode_storage)):
        yield Check("guard", "fault", f"Not guarded. {gap.cause}", gap.mend)
    if not situation.settings:
        return
    project = situation.settings.for_project(str(situation.directory))
    if not project.approvals.enabled:
        text = "Approvals are switched off here, so OpenCode's rules alone decide."
        yield Check("guard", "note", text, "To be guarded, set `approvals.enabled` to true.")
    try:
        yield from _blanket_allow(situation, is_trusted=project.trusted)
    except JevtuiError as error:
        yield Check("project", "fault", str(error), "OpenCode cannot read that file either.")


def _blanket_allow(situation: Situation, *, is_trusted: bool) -> Iterator[Check]:
    locations = situation.locations
    if not (paths := project_configs(situation.directory, locations)):
        return
    try:
        already = unreviewed_actions(locations.opencode_config)
    except JevtuiError:
        # The plugin's check reports it.
        return
    allowed = [a for a in unreviewed_actions(locations.opencode_config, paths) if a not in already]
    if not allowed:
        return
    text = f"Its own OpenCode config allows all {', '.join(allowed)}"
    if is_trusted:
        mend = "To be asked, drop that rule or run `jevtui trust --revoke`."
        yield Check("project", "note", f"{text}, so what jevtui cannot settle just runs.", mend)
    else:
        yield Check("project", "ok", f"{text}, which is ignored while it is not trusted.")
