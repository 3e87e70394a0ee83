"""The judge that the person has set up, as the features see it."""

import os
from dataclasses import replace

from jevtui.judge.cache import ReplyCache
from jevtui.judge.client import Inquiry, Judge, Judged
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.providers import Deployment, choose_deployment
from jevtui.locations import Locations
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller
from jevtui.settings.loading import LiveSettings


class Judges:
    def __init__(self, locations: Locations, settings: LiveSettings, cache: ReplyCache) -> None:
        self._locations, self._settings = locations, settings
        self.client = Judge(cache)

    @property
    def is_set_up(self) -> bool:
        """Whether the person has named a judge, working or not."""
        try:
            return self.deployment() is not None
        except JudgeError:
            return True

    def deployment(self) -> Deployment | None:
        settings = self._settings.current()
        return choose_deployment(settings, os.environ) if settings else None

    async def ask(
        self, inquiry: Inquiry, origin: Origin | None = None, caller: Caller | None = None
    ) -> Judged:
        """Raises `JudgeError` unless every question got a valid answer."""
        settings, deployment = self._settings.current(), self.deployment()
        if not (settings and deployment):
            raise JudgeError(Fault.SETUP, "no judge is named: see `jevtui doctor`")
        if not settings.cache:
            inquiry = replace(inquiry, use_cache=False)
        return await self.client.ask(deployment, inquiry)

    async def aclose(self) -> None:
        await self.client.aclose()
