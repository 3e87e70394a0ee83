"""The models that a person has starred in OpenCode, and those that they use most."""

import time
from collections import Counter
from pathlib import Path

from platformdirs.unix import Unix
from pydantic import BaseModel, Field, ValidationError

from jevtui.opencode.layouts import layouts_in
from jevtui.opencode.layouts.layout import field
from jevtui.opencode.storage import reading

USAGE_MS = 30 * 86_400 * 1000
# A reply holds its tools' output, so a month of them can be gigabytes.
MAX_REPLIES_COUNTED = 5000


class _Entry(BaseModel):
    provider: str = Field(alias="providerID")
    model: str = Field(alias="modelID")

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


class _PickerState(BaseModel):
    favorite: list[_Entry] = []
    recent: list[_Entry] = []


def favorites() -> list[str]:
    return list(map(str, _picker_state().favorite))


def recently_picked() -> list[str]:
    return list(map(str, _picker_state().recent))


def _picker_state() -> _PickerState:
    """Empty if the picker's file is missing or cannot be read."""
    try:
        text = (Unix("opencode").user_state_path / "model.json").read_text(encoding="utf-8-sig")
        return _PickerState.model_validate_json(text)
    except (OSError, UnicodeError, ValidationError):
        return _PickerState()


async def sessions_on(model: str, database: Path) -> list[str]:
    """The ids of the sessions that have it selected, newest first."""
    selected = f"{field('model', 'providerID')} || '/' || {field('model', 'id')}"
    async with layouts_in(database) as layouts, reading(database) as store:
        tables = " UNION ALL ".join(
            f"SELECT id, model, time_updated FROM {layout.SESSIONS}" for layout in layouts
        )
        query = f"SELECT id FROM ({tables}) WHERE {selected} = ? ORDER BY time_updated DESC"
        return list(dict.fromkeys(id for (id,) in await store.execute_fetchall(query, [model])))


async def most_used(database: Path) -> list[str]:
    """By their number of replies in the last 30 days."""
    since = int(time.time() * 1000) - USAGE_MS
    replies: Counter[str] = Counter()
    async with layouts_in(database) as layouts:
        for layout in layouts:
            replies.update(await layout.replies_by_model(since, MAX_REPLIES_COUNTED))
    return sorted(replies, key=lambda model: (-replies[model], model))
