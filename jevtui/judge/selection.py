"""The deployment in force, kept at hand because finding its key reads files."""

import asyncio
import os
import time
from collections import ChainMap
from collections.abc import Mapping
from typing import NamedTuple

from jevtui.judge.providers import Deployment, choose_deployment, named_deployment, variables_read
from jevtui.locations import Locations
from jevtui.settings.models import Settings

# How soon a logout, a switch of account or an edit of OpenCode's config is noticed.
KEPT_SECONDS = 30


class _Kept(NamedTuple):
    settings: Settings
    name: str
    until: float
    deployment: Deployment | None


class Selection:
    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._environment = ChainMap[str, str]({}, os.environ)
        self._kept: _Kept | None = None
        self._finding = asyncio.Lock()

    def name(self, settings: Settings) -> str:
        return named_deployment(settings, self._environment)

    def find(self, settings: Settings) -> Deployment | None:
        """Raises `JudgeError`. A failure is not kept, so a mended setup counts at once."""
        if not (kept := self._still_good(settings)):
            deployment = choose_deployment(settings, self._environment, self._locations)
            until = time.monotonic() + KEPT_SECONDS
            kept = self._kept = _Kept(settings, self.name(settings), until, deployment)
        return kept.deployment

    async def current(self, settings: Settings) -> Deployment | None:
        if kept := self._still_good(settings):
            return kept.deployment
        async with self._finding:
            return await asyncio.to_thread(self.find, settings)

    def forget(self) -> None:
        self._kept = None

    def adopt(self, settings: Settings, variables: Mapping[str, str]) -> bool:
        """Take a shell's variables, in memory only, unless they are meant for another judge."""
        if self.name(settings) not in ("", named_deployment(settings, variables)):
            return False
        wanted = variables_read(settings, self._locations)
        if "TYPESAFE_API_KEY" in variables:
            # The key belongs to the address that the same shell gives, or to the default one.
            variables = {"TYPESAFE_BASE_URL": "", **variables}
        self._environment.update({name: variables[name] for name in wanted & variables.keys()})
        self.forget()
        return True

    def _still_good(self, settings: Settings) -> _Kept | None:
        kept = self._kept
        if kept and kept.settings is settings and kept.name == self.name(settings):
            return kept if time.monotonic() < kept.until else None
        return None
