"""All that is known of a request when it is decided. Gathering it reads the disk."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from jevtui.features.approvals.containment import Containment
from jevtui.features.approvals.disk import RealDisk
from jevtui.features.approvals.entry_points import with_entry_points
from jevtui.features.approvals.evidence import with_evidence
from jevtui.features.approvals.findings import Finding, Level, weigh, weigh_session_move
from jevtui.features.approvals.formatters import with_formatter_settings
from jevtui.features.approvals.hidden_code import HiddenCode, hidden_code
from jevtui.features.approvals.locked_installs import with_locked_installs
from jevtui.features.approvals.own_processes import with_own_processes
from jevtui.features.approvals.placeholders import Refusal, placeholder_refusal
from jevtui.features.approvals.places import Machine, Places
from jevtui.features.approvals.pushes import is_push, plain_pushes
from jevtui.features.approvals.worktrees import changes_worktrees, with_worktrees
from jevtui.protocol.messages import ApprovalRequest, HostRule, Judgment
from jevtui.saving.store import Store
from jevtui.saving.threads import in_thread
from jevtui.secrets.values import find_secret
from jevtui.settings.models import Gates, Project, ProjectRule
from jevtui.shell.operations import Kind, Operation, Part
from jevtui.shell.scope import Surroundings
from jevtui.shell.walker import analyse
from jevtui.shell.words import UNKNOWN

_FILE_ACTIONS = {
    "read": Kind.READ,
    "grep": Kind.SEARCH,
    "glob": Kind.LIST,
    "edit": Kind.EDIT,
    "session_move": Kind.LIST,
}
_PUBLISHING_ACTIONS = ("artifact_create", "artifact_update", "artifact_delete")
_NOT_PROGRAMS = frozenset(
    {"cd", "chdir", "pushd", "popd", "test", "unset"}
    | {"export", "declare", "typeset", "local", "readonly"}
)


@dataclass(frozen=True)
class Facts:
    request: ApprovalRequest
    places: Places
    parts: list[Part]
    findings: list[Finding]
    loses: str
    # The settings in force there.
    project: Project
    placeholder: Refusal | None = None
    # Why there are no settings, while the config has never been valid.
    config_problem: str = ""
    # Whether a person has been seen to answer the host's prompts in this session.
    person_answers: bool = False
    # The person has allowed one more try of this request, after its hold timed out.
    is_granted: bool = False
    # Why a feature could not get the call ready to run.
    obstacle: str = ""
    judgment: Judgment | None = None
    # How a command could run contained. None if it could not, or need not.
    containment: Containment | None = None
    # The project's own rules that allow everything, and so cancel the review rules in OpenCode.
    project_blankets: tuple[HostRule, ...] = ()
    # What the person has allowed for this session.
    session_rules: tuple[ProjectRule, ...] = ()
    # Each push of one branch, spelled with its remote and that branch.
    pushes: dict[Part, str] = field(default_factory=dict)

    def trusting(self) -> "Facts":
        return replace(self, project=self.project.trusting())

    @property
    def ignored_rules(self) -> tuple[HostRule, ...]:
        return () if self.project.trusted else self.project_blankets

    @property
    def directory(self) -> str:
        """Where a command starts."""
        return _absolute(self.request.workdir, self.places)

    @property
    def slice(self) -> str:
        """The program and subcommand that weigh most, or else the action."""
        worst = max(self.findings, key=lambda finding: finding.level, default=None)
        parts = [worst.part, *self.parts] if worst else self.parts
        return next((" ".join(part.name) for part in parts if part.name), self.request.action)

    @cached_property
    def runs(self) -> HiddenCode:
        """Read once, so that a judgment is about the very text that was sent."""
        return hidden_code(self.request.subject, self.parts, self.findings, self.places)

    def host_sees(self, part: Part) -> bool:
        """OpenCode applies its rules to the programs that a command line names, `cd` aside."""
        if self.request.action != "shell":
            return True
        return bool(part.argv) and not part.parent and part.name[0] not in _NOT_PROGRAMS

    @property
    def awaits_host(self) -> bool:
        """Whether the host will apply its own rules to it, and has yet to."""
        if self.request.host_effect:
            return False
        is_parsed = all(finding.operation.kind is not Kind.UNPARSED for finding in self.findings)
        return is_parsed and any(map(self.host_sees, self.parts))


async def gather_facts(
    request: ApprovalRequest,
    machine: Machine,
    project: Project,
    store: Store | None = None,
    *,
    asks_git: bool = True,
) -> Facts:
    places = Places(machine, request.workspace)
    with places.remembering():
        return await _gather(request, places, project, store, asks_git)


async def _gather(
    request: ApprovalRequest, places: Places, project: Project, store: Store | None, asks_git: bool
) -> Facts:
    if request.action == "shell":
        parts = _shell_parts(request, places, project.approvals.gates)
    else:
        parts = [_resource_part(request, resource, places) for resource in request.resources]
    is_edit = request.action == "edit"
    # A diff stays on this machine, but any other tool's arguments may leave it.
    if label := find_secret(request.subject if is_edit else f"{request.subject}\n{request.detail}"):
        secret = Operation(Kind.SECRET, why=f"holds a secret value ({label})", beside=True)
        parts.append(Part(request.subject, (0, 0), operations=[secret]))
    findings = [
        weigh_session_move(part, operation, places)
        if request.action == "session_move"
        else weigh(part, operation, places, is_edit_tool=is_edit)
        for part in parts
        for operation in part.operations
    ]
    if any(finding.level is Level.CATASTROPHE for finding in findings):
        return Facts(request, places, parts, findings, "", project)
    kinds = {finding.operation.kind for finding in findings}
    if Kind.KILL in kinds:
        findings = await in_thread(with_own_processes, findings, request, places.machine.engine_pid)
    if Kind.INSTALL in kinds:
        findings = await in_thread(with_locked_installs, findings, asks_git=asks_git)
    if asks_git and any(map(changes_worktrees, parts)):
        findings = await in_thread(with_worktrees, findings, places)
    if is_edit:
        findings = with_formatter_settings(findings, request.detail)
    if Kind.EDIT in kinds or Kind.WRITE in kinds:
        findings = with_entry_points(findings, places)
    findings, loses = await with_evidence(
        findings,
        places,
        allowed=Level.NEEDS_TRUST if project.trusted else Level.FREE,
        is_made=lambda path: bool(store and store.is_made_by(request.tree, path)),
        asks_git=asks_git,
    )
    placeholder = placeholder_refusal(request, findings)
    pushes = await in_thread(plain_pushes, parts) if any(map(is_push, parts)) else {}
    return Facts(request, places, parts, findings, loses, project, placeholder, pushes=pushes)


def _shell_parts(request: ApprovalRequest, places: Places, gates: Gates) -> list[Part]:
    machine = places.machine
    shell = request.shell or os.environ.get("SHELL", "")
    surroundings = Surroundings(places.root, machine.home, machine.temp, RealDisk(), shell)
    directory = _absolute(request.workdir, places)
    parts = analyse(request.subject, directory, surroundings)
    if not gates.readonly_bypass:
        # Quoted text meets the destructive gate too, as if it were a command.
        texts = [(part, word) for part in parts for word in part.arguments if " " in word]
        for part, word in texts[:20]:
            inner = analyse(word, directory, surroundings)
            part.operations += [
                e for each in inner for e in each.operations if e.kind is Kind.DANGER
            ]
    return parts


def _resource_part(request: ApprovalRequest, resource: str, places: Places) -> Part:
    action = request.action
    if action in _PUBLISHING_ACTIONS:
        operation = Operation(Kind.DANGER, why="changes what is published", words=(resource,))
        return Part(resource, (0, 0), operations=[operation])
    if action not in _FILE_ACTIONS:
        operation = Operation(
            Kind.UNKNOWN, why=f"is a {action} request, which nothing local allows"
        )
        return Part(resource, (0, 0), operations=[operation])
    path = _absolute(resource, places)
    operations = [Operation(_FILE_ACTIONS[action], path)]
    if resource in request.removes:
        operations.append(Operation(Kind.DELETE, path, recursive=os.path.isdir(path)))
    # Rules see a path in the workspace as relative, however the agent spelled it.
    place = places.locate(path)
    is_relative = not place.name.startswith(("~", "/"))
    return Part(place.name if is_relative else place.path, (0, 0), operations=operations)


def _absolute(path: str, places: Places) -> str:
    """As OpenCode resolves a path: `~` first, and `..` in the text before any link."""
    if re.search(r"[\0-\3]", path):
        return UNKNOWN
    if path == "~" or path.startswith("~/"):
        path = places.machine.home + path[1:]
    return os.path.normpath(os.path.join(places.workspace, path)) if path else places.workspace
