"""Installs the plugin from the dashboard, after showing what will change."""

import os
from typing import Any

from textual.app import App
from textual.widgets import Static

from jevtui.locations import Locations
from jevtui.opencode.install import InstallPlan, plan_install
from jevtui.opencode.migration.finding import own_scope, project_scopes
from jevtui.processes import require_person
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.widgets.dialogs import Dialog


async def offer_install(app: App[Any], context: Context) -> None:
    """Call it from a worker."""
    locations = context.locations
    require_person(os.getpid())
    plan = plan_install(locations, review=True)
    scopes = [own_scope(locations, os.environ), *project_scopes(context.directory, locations)]
    old = sorted({found.plugin.name for scope in scopes for found in scope.found})
    if await app.push_screen_wait(InstallDialog(plan, locations, old)):
        plan.apply()
        app.notify("Installed. Start or restart opencode in the pane beside this one.")


class InstallDialog(Dialog[bool]):
    def __init__(self, plan: InstallPlan, locations: Locations, old_plugins: list[str]) -> None:
        texts = [marks.plain(plan.destination(locations))]
        texts += [marks.plain(plan.note, "$text-warning")]
        if old_plugins:
            found = f"Found {', '.join(old_plugins)}, which jevtui replaces. To bring its options "
            texts += [marks.plain(f"{found}over, run `jevtui config import`.", "$text-warning")]
        if plan.change:
            backup = " A backup is kept." if plan.change.path.exists() else ""
            note = (
                f"{locations.abbreviate(plan.change.path)} gets these rules, so that what jevtui "
                f"cannot settle reaches you.{backup}"
            )
            texts += [marks.plain(note), marks.diff(plan.change.diff)]
        super().__init__(
            "Install into OpenCode", "install", True, *map(Static, filter(None, texts))
        )
