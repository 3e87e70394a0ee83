"""A tool's result on its way to the model: scrubbed, then screened."""

from jevtui.features.call import Outcome
from jevtui.features.feature import Feature, Services
from jevtui.features.screen.feature import Screen
from jevtui.features.scrub import revealed
from jevtui.features.scrub.feature import NOTE, Scrub
from jevtui.secrets.markers import tagged_markers


class Results(Feature):
    def __init__(self, services: Services, scrub: Scrub, screen: Screen) -> None:
        super().__init__(services)
        self._scrub, self._screen = scrub, screen

    async def after(self, outcome: Outcome) -> None:
        result = outcome.result
        if result.exposure and result.exposure.revealed:
            result.texts = [revealed.NOTE, *result.texts]
        else:
            given = result.texts
            result.texts = await self._scrub.clean(result, result.tool, result.exposure)
            is_changed = result.texts != given
            # A copy, because a withheld result is kept.
            result.texts = await self._screen.pass_on(outcome.caller, result.model_copy())
            # After the screen, which could take it for an order to the agent.
            if is_changed and any(map(tagged_markers, result.texts)):
                result.texts = [*result.texts, NOTE]
