"""The models that a person has starred in OpenCode, and those that they use most."""

import time
from collections import Counter
from pathlib import Path

from platformdirs.unix import Unix
from pydantic import BaseModel, Field, ValidationError

from jevtui.opencode.layouts import layouts_in

USAGE_MS = 30 * 86_400 * 1000
# A reply holds its tools' output, so a month of them can be gigabytes.
MAX_REPLIES_COUNTED = 5000


class _Favorite(BaseModel):
    provider: str = Field(alias="providerID")
    model: str = Field(alias="modelID")


class _PickerState(BaseModel):
    favorite: list[_Favorite] = []


def favorites() -> list[str]:
    """None if the picker's file is missing or cannot be read."""
    try:
        text = (Unix("opencode").user_state_path / "model.json").read_text(encoding="utf-8-sig")
        state = _PickerState.model_validate_json(text)
    except (OSError, UnicodeError, ValidationError):
        return []
    return [f"{each.provider}/{each.model}" for each in state.favorite]


async def most_used(database: Path) -> list[str]:
    """By their number of replies in the last 30 days."""
    since = int(time.time() * 1000) - USAGE_MS
    replies: Counter[str] = Counter()
    async with layouts_in(database) as layouts:
        for layout in layouts:
            replies.update(await layout.replies_by_model(since, MAX_REPLIES_COUNTED))
    return sorted(replies, key=lambda model: (-replies[model], model))
