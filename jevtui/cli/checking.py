"""Runs the engine's own decision code for `jevtui check`, and words what it found."""

import re
import time
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable
from contextlib import aclosing
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import click
from pydantic import AfterValidator, BaseModel, JsonValue, ValidationError

from jevtui.cli.output import say, say_json, say_with_effect
from jevtui.cli.standalone_judge import settings_and_judges
from jevtui.client.commands import running_pid
from jevtui.errors import JevtuiError
from jevtui.features.approvals.explanation import explain
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.plan import Plan
from jevtui.features.approvals.planner import Planner
from jevtui.locations import Locations
from jevtui.opencode.saved_rules import saved_rules
from jevtui.opencode.shell_setting import shell_in
from jevtui.protocol.messages import ApprovalRequest
from jevtui.protocol.words import STEP_WORDS, decider_word, weight_word
from jevtui.settings.models import action_meant_by
from jevtui.text import one_line

_COLOURS = {"safe": "green", "if trusted": "cyan", "uncertain": "yellow", "gated": "magenta"}


def action_named(name: str) -> str:
    if not re.fullmatch(r"[\w-]+([.:/][\w-]+)*", name.strip(), re.ASCII):
        raise ValueError("should be a name such as shell, read or edit")
    return action_meant_by(name)


class _Identified(BaseModel):
    id: JsonValue = None


class _Line(_Identified):
    action: Annotated[str, AfterValidator(action_named)] = "shell"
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
        _, self._judges = settings_and_judges(locations)
        machine = Machine(locations, running_pid(locations))
        self._planner = Planner(machine, self._judges.settings, self._judges)
        self._locations = locations
        self._workspace, self._host_effect, self._trusted = workspace, host_effect, trusted
        self._shell = shell_in(Path(workspace), locations)

    async def explain(self, action: str, resource: str) -> None:
        async with aclosing(self._judges):
            facts, plan = await self._plan(action, resource)
        found = explain(facts, plan)
        step = f"at step {found.step} ({STEP_WORDS[found.step]})"
        say_with_effect("", found.effect, f"by {decider_word(found.by)}, {step}")
        say(found.reason)
        if found.loses:
            say(f"Would lose: {found.loses}")
        if saved := await saved_rules(self._locations.opencode_storage, facts.places.project):
            say('You have answered "always" in OpenCode to:')
            for rule in saved:
                say(one_line(f"  {rule.action} {rule.resource}"))
        for part in found.parts:
            indent = "  " * (part.depth + 1)
            say(f"\n{indent}{one_line(part.text)}")
            for weight, why in part.effects:
                click.secho(
                    f"{indent}  {weight_word(weight):<11}", fg=_COLOURS.get(weight, "red"), nl=False
                )
                say(one_line(why))

    async def batch(self, lines: Iterable[bytes]) -> bool:
        """Writes a line for each line. Returns whether all of them could be read."""
        all_read = True
        async with aclosing(self._judges):
            for number, text in enumerate(chain.from_iterable(map(bytes.splitlines, lines)), 1):
                if number == 1 and text.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                    raise JevtuiError("The input is UTF-16. Save it as UTF-8.")
                if not (text := text.removeprefix(BOM_UTF8).strip()):
                    continue
                started = time.perf_counter()
                try:
                    line = _Line.model_validate_json(text)
                except ValidationError as error:
                    reason = _unreadable(number, text, error)
                    click.echo(reason, err=True)
                    say_json(
                        {
                            "id": _id_of(text),
                            "effect": "deny",
                            "by": "fail",
                            "reason": reason,
                            "contained": False,
                            "ms": 0,
                        }
                    )
                    all_read = False
                    continue
                _, plan = await self._plan(line.action, line.resource)
                ms = round((time.perf_counter() - started) * 1000, 3)
                verdict = {"effect": plan.effect, "by": plan.by, "reason": plan.reason}
                say_json({"id": line.id, **verdict, "contained": plan.contained, "ms": ms})
        return all_read

    async def _plan(self, action: str, resource: str) -> tuple[Facts, Plan]:
        request = ApprovalRequest(
            action=action,
            resources=[resource],
            workspace=self._workspace,
            host_effect=self._host_effect,
            shell=self._shell,
            can_contain=True,
        )
        facts = await self._planner.gather(request)
        return await self._planner.plan(facts.trusting() if self._trusted else facts)


def _unreadable(number: int, text: bytes, error: ValidationError) -> str:
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ").replace("at line 1 column", "at column")
    if text.startswith(b"[") or text == b"{":
        cause = "give each object a line of its own, as `jq -c` does"
    field = "".join(f"{key}: " for key in first["loc"])
    return f"Line {number} is not an object with id, action and resource: {field}{cause}."


def _id_of(text: bytes) -> object:
    try:
        return _Identified.model_validate_json(text).id
    except ValidationError:
        return None
