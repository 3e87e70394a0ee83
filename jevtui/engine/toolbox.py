"""Offers the features' tools to the agent, and runs them."""

from collections.abc import Sequence

from pydantic import JsonValue, ValidationError

from jevtui.errors import JevtuiError
from jevtui.features.feature import Feature, Services, Tool
from jevtui.protocol.messages import Message, Origin
from jevtui.protocol.methods import Caller, Method


class ToolOffer(Message):
    name: str
    description: str
    input: dict[str, JsonValue]


class ToolCall(Origin):
    name: str
    arguments: JsonValue


class Toolbox:
    def __init__(self, services: Services, features: Sequence[Feature]) -> None:
        self._services, self._features = services, features
        self.methods = {
            "tool.list": Method(Origin, self._list),
            "tool.call": Method(ToolCall, self._call),
        }

    def _tools(self, origin: Origin) -> dict[str, Tool]:
        project = self._services.project(origin.workspace)
        return {tool.name: tool for feature in self._features for tool in feature.tools(project)}

    async def _list(self, caller: Caller, origin: Origin) -> list[ToolOffer]:
        return [
            ToolOffer(name=name, description=description, input=arguments.model_json_schema())
            for name, description, arguments, _ in self._tools(origin).values()
        ]

    async def _call(self, caller: Caller, call: ToolCall) -> str:
        if not (tool := self._tools(call).get(call.name)):
            raise JevtuiError(f"{call.name} is switched off. Go on without it.")
        try:
            arguments = tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            mistakes = "; ".join(
                f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}"
                for each in error.errors()[:5]
            )
            raise JevtuiError(f"Mend the arguments and call it again. {mistakes}.") from error
        return await tool.run(caller, call, arguments)
