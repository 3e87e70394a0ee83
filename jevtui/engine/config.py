"""Changes the config for the person."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from jevtui.processes import require_person
from jevtui.protocol.config import Change, EditRequest, SetTrust
from jevtui.protocol.messages import Trust
from jevtui.protocol.methods import Caller, Method


class ConfigWriter:
    def __init__(self, path: Path, on_change: Callable[[], Awaitable[None]]) -> None:
        self._path, self._on_change = path, on_change

    @property
    def methods(self) -> dict[str, Method]:
        return {
            "config.edit": Method(EditRequest, self._edit),
            "project.trust": Method(Trust, self._trust),
        }

    async def _edit(self, client: Caller, request: EditRequest) -> Change:
        from jevtui.settings.editing import carry_out

        require_person(client.pid)
        # In a thread, because it waits for the disk and for any other writer's lock.
        change = await asyncio.to_thread(carry_out, self._path, request.edit)
        await self._on_change()
        return change

    async def _trust(self, client: Caller, trust: Trust) -> None:
        edit = SetTrust(project=trust.project, trusted=trust.trusted)
        await self._edit(client, EditRequest(edit=edit))
