"""Setup's two choices among OpenCode's models. Each returns the edit that was agreed to."""

import asyncio
from typing import Any

from textual.app import App

from jevtui.client.offers import ROUTING_TERMS, chat_judge, routing_among
from jevtui.opencode.catalog import catalog
from jevtui.protocol.config import Edit, SetValues
from jevtui.ui import marks
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.model_picker import ModelPicker

_NONE = "None: stop using a chat model"


async def choose_judge(app: App[Any], present: str | None) -> Edit | None:
    about = "A small, quick model keeps the waits short."
    models = [_NONE, *await _models(app)] if present else await _models(app)
    if not (picked := await app.push_screen_wait(ModelPicker("Judge with", about, models))):
        return None
    if picked == [_NONE]:
        return SetValues(unset=("fallbackModel",))
    offer = chat_judge(picked[0])
    dialog = TextDialog(offer.label, marks.plain(offer.terms), "use it")
    return offer.edit if await app.push_screen_wait(dialog) else None


async def choose_candidates(app: App[Any], present: list[str]) -> Edit | None:
    picker = ModelPicker("Auto's models", ROUTING_TERMS, await _models(app), present)
    picked = await app.push_screen_wait(picker)
    return None if picked is None else routing_among(picked)


async def _models(app: App[Any]) -> list[str]:
    app.notify("Asking OpenCode for its models…", timeout=30)
    try:
        return await asyncio.to_thread(catalog)
    finally:
        app.clear_notifications()
