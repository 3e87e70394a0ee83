"""Runs the engine's own decision code for `jevtui check`, and words what it found."""

import time
from collections.abc import Iterable
from contextlib import aclosing
from typing import Literal

import click
from pydantic import BaseModel, JsonValue, ValidationError

from jevtui.cli.output import say, say_json, say_with_effect
from jevtui.errors import JevtuiError
from jevtui.features.approvals.approver import Approver
from jevtui.features.approvals.explanation import explain
from jevtui.features.approvals.ladder import Ladder, Ruling
from jevtui.features.approvals.places import Machine
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.locations import Locations
from jevtui.protocol.messages import ApprovalRequest
from jevtui.settings.loading import LiveSettings
from jevtui.text import one_line

_COLOURS = {"safe": "green", "if trusted": "cyan", "uncertain": "yellow", "gated": "magenta"}


class _Line(BaseModel):
    id: JsonValue = None
    action: str = "shell"
    resource: str


class Checker:
    def __init__(
        self,
        locations: Locations,
        workspace: str,
        host_effect: Literal["ask", "allow"],
        *,
        trusted: bool,
    ) -> None:
        settings = LiveSettings(locations.config)
        if settings.current() is None:
            raise JevtuiError(settings.problem)
        self._judges = Judges(locations, settings, ReplyCache())
        self._approver = Approver(Machine(locations), settings, self._judges)
        self._workspace, self._host_effect, self._trusted = workspace, host_effect, trusted

    async def explain(self, action: str, resource: str) -> None:
        async with aclosing(self._judges):
            found = explain(*await self._assess(action, resource))
        say_with_effect(
            "", found.effect, f"by {found.by}, at step {found.step} ({found.step.label})"
        )
        say(found.reason)
        if found.loses:
            say(f"Would lose: {found.loses}")
        for part in found.parts:
            indent = "  " * (part.depth + 1)
            say(f"\n{indent}{one_line(part.text)}")
            for weight, why in part.effects:
                click.secho(f"{indent}  {weight:<11}", fg=_COLOURS.get(weight, "red"), nl=False)
                say(one_line(why))

    async def batch(self, lines: Iterable[bytes]) -> bool:
        """Writes a line for each line. Returns whether all of them could be read."""
        all_read = True
        async with aclosing(self._judges):
            for number, text in enumerate(lines, start=1):
                if not (text := text.removeprefix(b"\xef\xbb\xbf").strip()):
                    continue
                started = time.perf_counter()
                try:
                    line = _Line.model_validate_json(text)
                except ValidationError as error:
                    reason = _unreadable(number, error)
                    click.echo(reason, err=True)
                    say_json(
                        {
                            "id": _id_of(error),
                            "effect": "deny",
                            "by": "fail",
                            "reason": reason,
                            "ms": 0,
                        }
                    )
                    all_read = False
                    continue
                _, ruling = await self._assess(line.action, line.resource)
                ms = round((time.perf_counter() - started) * 1000, 3)
                verdict = {"effect": ruling.effect, "by": ruling.by, "reason": ruling.reason}
                say_json({"id": line.id, **verdict, "ms": ms})
        return all_read

    async def _assess(self, action: str, resource: str) -> tuple[Ladder, Ruling]:
        request = ApprovalRequest(
            action=action,
            resources=[resource],
            workspace=self._workspace,
            host_effect=self._host_effect,
        )
        ladder, ruling = await self._approver.assess(request, trusted=self._trusted)
        assert ruling
        return ladder, ruling


def _unreadable(number: int, error: ValidationError) -> str:
    first = error.errors()[0]
    field = "".join(f"{key}: " for key in first["loc"])
    return f"Line {number} is not an object with id, action and resource: {field}{first['msg']}."


def _id_of(error: ValidationError) -> object:
    given = error.errors()[0]["input"]
    return given.get("id") if isinstance(given, dict) else None
