"""Tool results as OpenCode stored them, which is as the model first read them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jevtui.opencode.layouts import layout_of, layouts_in
from jevtui.opencode.layouts.messages import well_formed

# Is given a call's id and its input.
Wanted = Callable[[str, dict[str, Any]], bool]


class StoredResult(NamedTuple):
    # What a script fetched counts as `webfetch`'s, as it does in OpenCode's rules.
    tool: str
    text: str
    input: dict[str, Any]


async def find_results(database: Path, session: str, is_wanted: Wanted) -> list[StoredResult]:
    """Oldest first, from before any compaction too."""
    async with layouts_in(database) as layouts:
        layout = await layout_of(session, layouts)
        return [
            StoredResult(
                "webfetch" if call.has_fetched else call.tool, well_formed(text), call.input
            )
            async for message in layout.messages(session)
            for _, text, call in message.parts
            if call and call.status in ("completed", "error") and is_wanted(call.id, call.input)
        ]
