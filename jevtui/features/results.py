"""A tool's result on its way to the model: scrubbed, then screened."""

from collections.abc import Mapping

from jevtui.features.feature import Feature, Services
from jevtui.features.screen.feature import Screen
from jevtui.features.scrub import revealed
from jevtui.features.scrub.feature import Scrub
from jevtui.protocol.guards import ToolResult
from jevtui.protocol.methods import Caller, Method


class Results(Feature):
    def __init__(self, services: Services, scrub: Scrub, screen: Screen) -> None:
        super().__init__(services)
        self._scrub, self._screen = scrub, screen

    @property
    def methods(self) -> Mapping[str, Method]:
        return {"result.guard": Method(ToolResult, self._guard)}

    async def _guard(self, caller: Caller, result: ToolResult) -> list[str] | None:
        """None if the model may read it as it is."""
        if result.exposure and result.exposure.revealed:
            return [revealed.NOTE, *result.texts]
        original = result.texts
        result.texts = await self._scrub.clean(result, result.tool, result.exposure)
        texts = await self._screen.pass_on(caller, result)
        return None if texts == original else texts
