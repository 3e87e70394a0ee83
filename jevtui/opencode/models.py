"""The models that a person has starred in OpenCode, and those that they use most."""

import time
from pathlib import Path

from platformdirs.unix import Unix
from pydantic import BaseModel, Field, ValidationError

from jevtui.opencode.storage import reading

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
    async with reading(database) as store:
        rows = await store.execute_fetchall(
            """SELECT model FROM (
                   SELECT iif(json_valid(data), json_extract(data, '$.model.providerID')
                       || '/' || json_extract(data, '$.model.id'), NULL) AS model
                   FROM session_message WHERE type = 'assistant' AND time_created > ?
                   ORDER BY time_created DESC LIMIT ?)
               WHERE model IS NOT NULL GROUP BY model ORDER BY count(*) DESC, model""",
            (int(time.time() * 1000) - USAGE_MS, MAX_REPLIES_COUNTED),
        )
    return [model for (model,) in rows]
