"""Searches a project by meaning."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel, ConfigDict, Field

from jevtui.features.feature import Feature, Tool
from jevtui.features.find.cascade import search
from jevtui.features.find.readable import by_the_rules
from jevtui.features.find.report import headline, report
from jevtui.protocol.guards import Invocation
from jevtui.protocol.methods import Caller
from jevtui.settings.models import Project

_DESCRIPTION = (
    "Search this project by meaning, for a question that grep cannot phrase, such as 'which code "
    "decides when a request is retried?'. Returns files with line ranges and excerpts, best "
    "first: places to read, not an answer. It takes seconds and several judge calls, so try grep "
    "first. Ignored, secret and binary files are left out."
)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    query: str = Field(description="What to find, in plain words. Add names that the code may use.")
    path: str = Field(default="", description="A folder of the project. By default, all of it.")


class Find(Feature):
    def tools(self, project: Project) -> Sequence[Tool]:
        return (
            [Tool("jev_find", _DESCRIPTION, Arguments, self._run)] if project.find.enabled else []
        )

    async def _run(self, caller: Caller, origin: Invocation, arguments: Arguments) -> str:
        activity = self.services.begin("find", origin, "jev_find", arguments.query)
        judges = self.services.judges
        ask = partial(judges.ask, origin=origin, caller=caller) if judges.is_set_up else None
        project = self.services.project(origin.workspace)
        may_read = by_the_rules(
            self.services.locations, project, origin.workspace, origin.host_rules
        )
        result = await search(arguments.query, origin.workspace, arguments.path, ask, may_read)
        activity.record(
            "lexical" if result.unjudged else "found" if result.hits else "nothing",
            headline(result),
            result.by,
            {
                "searched": result.searched,
                "calls": result.calls,
                "hits": [f"{hit.path}:{hit.first}-{hit.last}" for hit in result.hits],
            },
        )
        return report(result)
