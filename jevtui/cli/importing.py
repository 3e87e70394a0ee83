"""Shows what an old plugin's options become, then asks before each change."""

import os
from dataclasses import dataclass
from pathlib import Path

import click

from jevtui.cli.output import say
from jevtui.client.config import edit_config
from jevtui.locations import Locations
from jevtui.opencode.migration.finding import Found, Scope, own_scope, project_scopes, switching_off
from jevtui.opencode.migration.plan import ImportPlan
from jevtui.secrets.values import scrub
from jevtui.text import one_line

_COLOURS = {"set": "green", "left out": "red", "differs": "yellow", "note": "yellow"}


@dataclass(frozen=True)
class Importer:
    locations: Locations
    yes: bool
    # None to ask. `yes` alone never takes a plugin away, since uninstall would not put it back.
    switch_off: bool | None = None
    # A project's config may be a stranger's, so `yes` covers it only if the person names it.
    project: Path | None = None

    def scopes(self) -> list[Scope]:
        nearby = project_scopes(self.project or Path.cwd(), self.locations)
        scopes = [own_scope(self.locations, os.environ), *nearby]
        return [scope for scope in scopes if scope.found or scope.problems]

    def run(self, scope: Scope) -> None:
        for problem in scope.problems:
            say(f"\nNot searched for plugins: {problem}", "red")
        if not scope.found:
            return
        plan = ImportPlan(scope, self.locations.config, os.environ)
        for found, lines in plan.report:
            say(f"\nFound {found.plugin.name} in {self._place(found)}:")
            for kind, text in lines:
                click.secho(f"  {kind:<9}", fg=_COLOURS.get(kind), nl=False)
                say(one_line(scrub(text)))
        say("")
        if self._write(plan, scope.project):
            for found in scope.found:
                self._offer_to_switch_off(found)

    def _write(self, plan: ImportPlan, project: Path | None) -> bool:
        config = self.locations.abbreviate(self.locations.config)
        is_asked_for = project in (None, self.project)
        if self.yes and not is_asked_for:
            say("That is a project's config. To import it: jevtui config import --project DIR")
            return False
        if not plan.change:
            say(f"There is nothing to add to {config}.")
            return True
        only = f", for {one_line(self.locations.abbreviate(project))} only" if project else ""
        if not (self.yes or click.confirm(f"Write that to {config}{only}?", default=is_asked_for)):
            return False
        edit_config(self.locations, plan.change)
        say(f"Written to {config}{only}. `jevtui doctor` checks the judge and its key.")
        return True

    def _offer_to_switch_off(self, found: Found) -> None:
        name = found.plugin.name
        if found.path and not found.is_listed:
            say(f"To switch {name} off, move {self._place(found)} out of its folder.")
        if not (change := switching_off(found)):
            return
        if self.switch_off is False or (self.yes and not self.switch_off):
            say(f"{name} is still on. To take it out: jevtui config import --switch-off")
            return
        say(f"Switching {name} off takes its entry out of {self._place(found)}.")
        if not self.locations.has_plugin:
            say("Nothing takes its place until you run `jevtui install`.", "yellow")
        if found.keys:
            say("Its key goes with the entry, and is then only in the backup.", "yellow")
        loses_nothing = self.locations.has_plugin and not found.keys
        if self.switch_off or click.confirm("Switch it off?", loses_nothing):
            # The entry may hold a key, and a copy beside a project's config could be committed.
            self.locations.prepare()
            backup = change.write(self.locations.state)
            assert backup
            say(f"Switched off. The config as it was is in {self.locations.abbreviate(backup)}.")

    def _place(self, found: Found) -> str:
        return one_line(self.locations.abbreviate(found.path)) if found.path else "the environment"
