"""Offers the features' tools to the agent and their commands to the person, and runs them."""

from collections.abc import Sequence

from pydantic import ValidationError

from jevtui.errors import JevtuiError
from jevtui.features.feature import Command, Feature, Services, Tool
from jevtui.protocol.guards import Invocation, Offer, Offers
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller, Method, mistakes_in
from jevtui.text import visible


class Toolbox:
    def __init__(self, services: Services, features: Sequence[Feature]) -> None:
        self._services, self._features = services, features
        self.methods = {
            "offers.list": Method(Origin, self._list),
            "tool.call": Method(Invocation, self._call_tool),
            "command.run": Method(Invocation, self._run_command),
        }

    def _tools(self, origin: Origin) -> dict[str, Tool]:
        project = self._services.project(origin.workspace)
        return {tool.name: tool for each in self._features for tool in each.tools(project)}

    def _commands(self, origin: Origin) -> dict[str, Command]:
        project = self._services.project(origin.workspace)
        features = self._features if project.commands.enabled else ()
        return {command.name: command for each in features for command in each.commands(project)}

    async def _list(self, caller: Caller, origin: Origin) -> Offers:
        return Offers(
            tools=[
                Offer(name=name, description=description, input=arguments.model_json_schema())
                for name, description, arguments, _ in self._tools(origin).values()
            ],
            commands=[
                Offer(name=name, description=description)
                for name, description, _ in self._commands(origin).values()
            ],
        )

    async def _call_tool(self, caller: Caller, call: Invocation) -> str:
        if not (tool := self._tools(call).get(call.name)):
            raise JevtuiError(f"{call.name} is switched off. Go on without it.")
        try:
            arguments = tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            mistakes = mistakes_in(error, "arguments")
            raise JevtuiError(f"Mend the arguments and call it again. {mistakes}") from error
        return await tool.run(caller, call, arguments)

    async def _run_command(self, caller: Caller, call: Invocation) -> str:
        if not (command := self._commands(call).get(call.name)):
            raise JevtuiError("This command is switched off.")
        return visible(await command.run(caller, call, str(call.arguments or "").strip()))
