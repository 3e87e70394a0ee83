"""The connected OpenCode plugins, through which a chat model is reached and a login renewed."""

import asyncio
from contextlib import closing, suppress
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from jevtui.errors import JevtuiError
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.host_config import file_that_redefines
from jevtui.locations import Locations
from jevtui.processes import is_the_agents
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc
from jevtui.protocol.judge import Generated, Generation, Renewal
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller

RENEWAL_SECONDS = 4


class Plugin(NamedTuple):
    caller: Caller
    workspace: str


class Plugins:
    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._connected: list[Plugin] = []
        # Any other process has no plugin of its own, and borrows one of the engine's.
        self.is_in_engine = False

    def admit(self, caller: Caller | None, origin: Origin | None) -> Plugin | None:
        """None for one of the agent's processes, which could make up the chat model's answers."""
        if not (caller and origin):
            return None
        self._connected = [each for each in self._connected if not each.caller.is_closed]
        plugin = Plugin(caller, origin.workspace)
        if plugin not in self._connected:
            if caller.is_closed or is_the_agents(caller.pid):
                return None
            self._connected.append(plugin)
        return plugin

    async def choose(self, provider: str, own: Plugin | None) -> Plugin | None:
        """The request's own plugin, or else any. None if the engine is to choose."""
        candidates = [own] if own else self._open()
        if not candidates and not self.is_in_engine:
            return None
        problem = Fault.NO_OPENCODE, ""
        for plugin in candidates:
            try:
                file = await asyncio.to_thread(
                    file_that_redefines, provider, plugin.workspace, self._locations
                )
            except JevtuiError as error:
                problem = Fault.SETUP, str(error).removesuffix(".")
                continue
            if not file:
                return plugin
            problem = Fault.REDEFINED, f"{provider}, in {self._locations.abbreviate(file)}"
        raise JudgeError(*problem)

    async def generate(self, plugin: Plugin | None, generation: Generation) -> Generated:
        """It sets no time limit."""
        try:
            if plugin:
                result = await plugin.caller.call("judge.generate", generation)
            else:
                result = await self._through_engine(generation)
            return Generated.model_validate(result)
        except ValidationError as error:
            raise JudgeError(Fault.NONSENSE, "OpenCode's reply is malformed") from error
        except JudgeError:
            raise
        except JevtuiError as error:
            raise JudgeError(Fault.UNREACHABLE, str(error).removesuffix(".")) from error

    async def renew(self, login: str, own: Plugin | None) -> None:
        """OpenCode renews a token only when it uses it, and it may be chatting elsewhere."""
        if plugin := own or next(iter(self._open()), None):
            with suppress(JevtuiError, TimeoutError):
                async with asyncio.timeout(RENEWAL_SECONDS):
                    await plugin.caller.call("judge.renew", Renewal(login=login))

    def _open(self) -> list[Plugin]:
        return [plugin for plugin in reversed(self._connected) if not plugin.caller.is_closed]

    async def _through_engine(self, generation: Generation) -> Any:
        try:
            reader, writer = await asyncio.open_unix_connection(
                self._locations.socket, limit=2 * MAX_MESSAGE_BYTES
            )
            with closing(writer):
                writer.write(rpc.request(1, "judge.generate", generation))
                reply = from_json(await reader.readuntil())
        except (OSError, asyncio.IncompleteReadError) as error:
            raise JudgeError(Fault.NO_OPENCODE) from error
        return rpc.outcome(reply)
