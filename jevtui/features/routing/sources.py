"""Where Auto's candidates come from."""

import asyncio
import time
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.opencode.models import favorites, most_used
from jevtui.settings.routing import Auto

PLAN_PROVIDERS = {"zen": "opencode", "go": "opencode-go"}
RANKING_KEEPS_SECONDS = 3600
RANKING_WAIT_SECONDS = 1


class Candidates:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._ranking: list[str] = []
        self._ranker: asyncio.Task[None] | None = None
        self._ranked_at = 0.0

    async def named_by(self, auto: Auto) -> list[str]:
        """Each once, those in the settings first. A source that fails adds none."""
        names = list(auto.candidates)
        if auto.sources.favorites:
            names += await asyncio.to_thread(favorites)
        if (usage := auto.sources.opencode).enabled:
            # A slow ranking goes on in the background, for a later turn.
            await asyncio.wait([self.rank()], timeout=RANKING_WAIT_SECONDS)
            prefix = f"{PLAN_PROVIDERS[usage.plan]}/"
            names += [name for name in self._ranking if name.startswith(prefix)][: usage.popular]
        return list(dict.fromkeys(names))

    def rank(self) -> asyncio.Task[None]:
        """Starts ranking the models by use, unless that was done lately."""
        if not self._ranker or time.monotonic() - self._ranked_at > RANKING_KEEPS_SECONDS:
            self._ranked_at = time.monotonic()
            self._ranker = asyncio.create_task(self._read_ranking())
        return self._ranker

    async def _read_ranking(self) -> None:
        try:
            self._ranking = await most_used(self._database)
        except JevtuiError:
            self._ranker = None
