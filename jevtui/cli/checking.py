"""Runs the engine's own decision code for `jevtui check`, and words what it found."""

import os
import time
from collections.abc import Iterable
from contextlib import aclosing
from typing import Literal

import click
from pydantic import BaseModel, JsonValue, ValidationError

from jevtui.cli.output import say, say_json, say_with_effect
from jevtui.errors import JevtuiError
from jevtui.features.approvals.approver import Approver
from jevtui.features.approvals.findings import Level
from jevtui.features.approvals.ladder import Ladder, Ruling
from jevtui.features.approvals.places import Machine
from jevtui.judge.cache import ReplyCache
from jevtui.judge.client import Judge
from jevtui.locations import Locations
from jevtui.protocol.messages import ApprovalRequest
from jevtui.secrets.values import scrub
from jevtui.settings.loading import LiveSettings
from jevtui.shell.effects import Part
from jevtui.text import elide, one_line

_LEVELS = {
    Level.FREE: ("safe", "green"),
    Level.NEEDS_TRUST: ("if trusted", "cyan"),
    Level.UNCERTAIN: ("uncertain", "yellow"),
    Level.DESTRUCTIVE: ("gated", "magenta"),
    Level.SECRET: ("secret", "magenta"),
    Level.TOO_BIG: ("gated", "magenta"),
    Level.CATASTROPHE: ("denied", "red"),
}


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
        self._judge = Judge(ReplyCache())
        self._approver = Approver(Machine(locations), settings, self._judge, os.environ)
        self._workspace, self._host_effect, self._trusted = workspace, host_effect, trusted

    async def explain(self, action: str, resource: str) -> None:
        async with aclosing(self._judge):
            ladder, ruling = await self._assess(action, resource)
        step = ruling.step.name.lower().replace("_", " ")
        say_with_effect("", ruling.effect, f"by {ruling.by}, at step {ruling.step} ({step})")
        say(ruling.reason)
        if ladder.case.loses:
            say(f"Would lose: {scrub(ladder.case.loses)}")
        for part in ladder.case.parts:
            _explain_part(ladder, part)

    async def batch(self, lines: Iterable[bytes]) -> bool:
        """Writes a line for each line. Returns whether all of them could be read."""
        all_read = True
        async with aclosing(self._judge):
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


def _explain_part(ladder: Ladder, part: Part) -> None:
    indent, outer = "  ", part.parent
    while outer:
        indent, outer = indent + "  ", outer.parent
    say(f"\n{indent}{elide(one_line(scrub(part.prefix + part.text)), 200)}")
    findings = [(f.level, f.why) for f in ladder.case.findings if f.part is part]
    for level, why in dict.fromkeys(findings or [(Level.FREE, "has no effect of its own")]):
        label, colour = _LEVELS[level]
        click.secho(f"{indent}  {label:<11}", fg=colour, nl=False)
        say(one_line(scrub(why)))
