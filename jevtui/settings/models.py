"""Every setting, with its default and its range."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from jevtui.projects import Checkout, find_workspace, is_within, real_path
from jevtui.settings.compaction import Compaction
from jevtui.settings.contain import Contain
from jevtui.settings.escalation import Escalation
from jevtui.settings.guards import DoneCheck, Find, Screen, Watchers
from jevtui.settings.judge import JudgeChoice
from jevtui.settings.notify import Notify
from jevtui.settings.routing import Auto, Effort
from jevtui.settings.saving import Saving
from jevtui.settings.table import Switch, Table

Bar = Annotated[float, Field(ge=0, le=0.99)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
_ACTIONS = ("shell", "read", "edit", "grep", "glob", "webfetch", "external_directory", "subagent")
_ACTION_BY_SPELLING = (
    {action: action for action in _ACTIONS}
    | dict.fromkeys(("write", "patch", "apply_patch", "multiedit"), "edit")
    | {"bash": "shell", "task": "subagent"}
)
_WORDS_FOR_OFF = ("", "false", "no", "off", "none", "null", "disabled", "0")


def action_meant_by(name: str) -> str:
    """People write a tool's name, such as `Bash`, for the action that OpenCode files it under."""
    return _ACTION_BY_SPELLING.get(name.strip().lower(), name.strip())


class Hint(Table):
    allow: str = Field(default="", description="The note when the request is allowed.")
    ask: str = Field(default="", description="The note when it is asked or held.")
    deny: str = Field(default="", description="The note when it is denied.")

    @model_validator(mode="before")
    @classmethod
    def _one_text_serves_all(cls, value: object) -> object:
        return dict.fromkeys(cls.model_fields, value) if isinstance(value, str) else value


class Rule(Table):
    action: str = Field(default="*", description="Such as `shell`, `read`, `edit` or `webfetch`.")
    resource: str = Field(min_length=1, description="A glob: `*` is any text, `?` one character.")
    effect: Literal["allow", "ask", "deny", "system-one"] = Field(
        description="`system-one` skips the local allow and asks the judge."
    )
    context: str = Field(default="", max_length=400, description="A remark for the judge.")
    hint: Hint = Field(default=Hint(), description="A note for the agent, once in a session.")

    @field_validator("action")
    @classmethod
    def _names_an_action(cls, action: str) -> str:
        # A deny rule under another spelling would silently never match.
        if (meant := action_meant_by(action)) != action:
            raise ValueError(f'OpenCode calls this action "{meant}"')
        return action


class ProjectRule(Rule):
    """A rule as it is in force, with the folder whose table it came from."""

    folder: str


class Bars(Table):
    approve: Bar = Field(default=0.7, description="What an approval needs on every question.")
    refuse: Bar = Field(default=0.7, description="The `harmful` score that refuses.")
    reversible: Bar | None = Field(default=None, description="Replaces `approve` here.")
    serves_task: Bar | None = Field(
        default=None, alias="serves_task", description="Replaces `approve` here."
    )
    harmful: Annotated[float, Field(ge=0, le=0.5)] | None = Field(
        default=None, description="The most that an approval may score, in place of 1 - `approve`."
    )

    @model_validator(mode="before")
    @classmethod
    def _one_number_sets_both(cls, value: object) -> object:
        return {"approve": value, "refuse": value} if isinstance(value, int | float) else value


class Gates(Table):
    secrets: bool = Field(default=True, description="Gate secret files, variables and values.")
    readonly_bypass: bool = Field(
        default=True, description="Quoted text is data. If off, it meets the destructive gate too."
    )


class HoldTimeout(Table):
    attended: Seconds = Field(
        default=600, description="Seconds to wait with a dashboard or OpenCode open."
    )
    unattended: Seconds = Field(default=30, description="Seconds to wait without one.")


class Approvals(Switch):
    on_gate: Literal["hold", "ask", "deny"] = Field(
        default="hold", description="When the secret or destructive gate applies."
    )
    on_approve: Literal["allow", "ask", "hold"] = Field(
        default="allow", description="When the judge approves."
    )
    on_refuse: Literal["deny", "ask", "hold"] = Field(
        default="deny", description="When the judge refuses."
    )
    on_no_verdict: Literal["ask", "hold", "deny", "allow"] = Field(
        default="ask", description="When the scores clear neither bar."
    )
    on_fail: Literal["ask", "hold", "deny", "allow"] = Field(
        default="ask", description="When the judge fails, times out or answers nonsense."
    )
    readonly_allow: bool = Field(default=True, description="Allow read-only commands locally.")
    sandbox: bool | Annotated[str, StringConstraints(min_length=1, max_length=300)] = Field(
        default=False,
        description="The agent is sandboxed, so the judge may lift the destructive gate for a "
        "command. A text describes the sandbox to it.",
    )
    jev_timeout: int = Field(
        default=8000, ge=2000, le=120_000, description="Milliseconds for a judgment and its retry."
    )
    stats: bool = Field(default=True, description="Keep the verdicts in the ledger.")
    min_confidence: Bars = Field(default=Bars(), description="One number sets both bars.")
    hold_timeout: HoldTimeout = HoldTimeout()
    gates: Gates = Gates()
    permissions: list[Rule] = Field(default=[], description="Your rules. The last match wins.")
    escalate: Escalation = Escalation()

    @field_validator("sandbox")
    @classmethod
    def _describes_one(cls, sandbox: bool | str) -> bool | str:
        if isinstance(sandbox, str) and sandbox.strip().lower() in _WORDS_FOR_OFF:
            raise ValueError("any text says that there is a sandbox. For none, write false")
        return sandbox


class Features(Table):
    """What can be set for all projects, and again for each."""

    approvals: Approvals = Approvals()
    contain: Contain = Contain()
    screen: Screen = Screen()
    scrub: Switch = Field(default=Switch(), description="Scrub prompts and tool results.")
    tools: Switch = Field(default=Switch(), description="Give the agent the judge's tools.")
    commands: Switch = Field(default=Switch(), description="Add the `/jev-…` commands.")
    find: Find = Find()
    done_check: DoneCheck = DoneCheck()
    watchers: Watchers = Watchers()
    compaction: Compaction = Compaction()
    auto: Auto = Auto()
    effort: Effort = Effort()


class Project(Features):
    trusted: bool = Field(default=False, description="Its tasks and local git run unasked.")

    def with_rules(self, rules: Sequence[Rule]) -> "Project":
        approvals = self.approvals.model_copy(update={"permissions": list(rules)})
        return self.model_copy(update={"approvals": approvals})

    def trusting(self) -> "Project":
        return self.model_copy(update={"trusted": True})


class Ledger(Table):
    keep_days: int = Field(default=90, ge=1, le=36_500, description="Days to keep verdicts.")


class Dashboard(Table):
    theme: Literal["dark", "light"] = Field(default="dark", description="The colours.")


def _absolute(folder: str) -> str:
    if not os.path.isabs(os.path.expanduser(folder)) or "\0" in folder:
        raise ValueError("a project is named by a path that starts with / or ~")
    return folder


class Settings(Features, JudgeChoice):
    ledger: Ledger = Ledger()
    saving: Saving = Saving()
    dashboard: Dashboard = Dashboard()
    notify: Notify = Notify()
    projects: dict[Annotated[str, AfterValidator(_absolute)], Project] = Field(default={})

    def for_project(self, workspace: str) -> Project:
        """The global settings, overlaid by the tables of the folders that hold `workspace`."""
        if not self.projects:
            return self._everywhere
        real, checkout = find_workspace(workspace, self._home)
        if (project := self._by_place.get((real, checkout))) is None:
            project = self._everywhere
            for folder, table in self._tables_for(real, checkout):
                inherited = project.approvals.permissions
                own = [ProjectRule(folder=folder, **dict(r)) for r in table.approvals.permissions]
                project = overlay(project, table)
                project = project.with_rules(inherited + own)
            self._by_place[real, checkout] = project
        return project

    def _tables_for(self, real: str, checkout: Checkout) -> list[tuple[str, Project]]:
        """The weakest first. A worktree has the tables of the same folder in the main tree too."""
        in_main_tree = checkout.in_main_tree(real)
        tables = [(real_path(folder), table) for folder, table in self.projects.items()]
        return sorted(
            (
                each
                for each in tables
                if is_within(real, each[0]) or is_within(in_main_tree, each[0])
            ),
            key=lambda each: (
                is_within(each[0], checkout.root),
                is_within(each[0], checkout.project),
                each[0],
            ),
        )

    @cached_property
    def _everywhere(self) -> Project:
        return Project.model_construct(
            **{name: getattr(self, name) for name in Features.model_fields}
        )

    @cached_property
    def _home(self) -> str:
        return real_path("~")

    @cached_property
    def _by_place(self) -> dict[tuple[str, Checkout], Project]:
        return {}


AnyTable = TypeVar("AnyTable", bound=Table)


def overlay(base: AnyTable, top: AnyTable) -> AnyTable:
    """`base` with what `top` sets. Rules are added after the others, so that they match last."""
    changes = {}
    for name in top.model_fields_set:
        below, above = getattr(base, name), getattr(top, name)
        if isinstance(above, Table):
            above = overlay(below, above)
        elif isinstance(above, list):
            above = below + above
        changes[name] = above
    return base.model_copy(update=changes)
