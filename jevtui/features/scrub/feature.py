"""Scrubs prompts and tool results, and records where it found something."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from jevtui.features.feature import Feature
from jevtui.features.scrub.secret_files import redact_diffs, redact_exposed, redact_found_settings
from jevtui.protocol.guards import Texts, ToolResult
from jevtui.protocol.messages import Exposure
from jevtui.protocol.methods import Caller, Method
from jevtui.secrets.markers import MARKER
from jevtui.secrets.values import scrub_data
from jevtui.text import counted

# Up to here scrubbing takes less time than handing it to a thread.
INLINE_CHARACTERS = 20_000


class Scrub(Feature):
    @property
    def methods(self) -> Mapping[str, Method]:
        return {"text.scrub": Method(Texts, self._scrub_texts)}

    async def _scrub_texts(self, caller: Caller, given: Texts) -> list[str] | None:
        texts = await self.clean(given, "prompt", None)
        return None if texts == given.texts else texts

    async def clean(self, given: Texts, action: str, exposure: Exposure | None) -> list[str]:
        activity = self.services.begin("scrub", given, action, given.source)
        is_on = self.services.project(given.workspace).scrub.enabled

        def cleaned() -> list[str]:
            # "Run redacted" is a promise of the secret gate, so it holds with scrub off too.
            texts = [redact_exposed(t, exposure) for t in given.texts] if exposure else given.texts
            if not is_on:
                return texts
            # A search that the person ran or pasted comes with no exposure.
            if not isinstance(given, ToolResult):
                texts = [redact_found_settings(text) for text in texts]
            return [scrub_data(redact_diffs(text)) for text in texts]

        is_quick = not exposure and sum(map(len, given.texts)) < INLINE_CHARACTERS
        texts = cleaned() if is_quick else await asyncio.to_thread(cleaned)
        if texts != given.texts:
            labels = _labels(texts) - _labels(given.texts)
            reason = f"{counted(labels.total(), 'value')} redacted: {', '.join(labels)}."
            activity.record("redacted", reason, "local", dict(labels))
        return texts


def _labels(texts: list[str]) -> Counter[str]:
    return Counter(marker[1] for text in texts for marker in MARKER.finditer(text))
