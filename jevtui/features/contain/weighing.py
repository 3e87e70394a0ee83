"""Puts a contained command's changes to the ladder, as edits and deletions."""

import asyncio
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from jevtui.features.approvals.entry_points import EntryPoints, is_installed, makes_a_repository
from jevtui.features.approvals.evidence import persons_work
from jevtui.features.approvals.findings import Level
from jevtui.features.approvals.formatters import is_formatter_settings
from jevtui.features.approvals.places import Place, Places, Zone
from jevtui.features.approvals.planner import Planner
from jevtui.features.contain.diffs import diff_of
from jevtui.features.feature import Services
from jevtui.projects import Checkout, is_within
from jevtui.protocol.messages import ApprovalRequest
from jevtui.sandbox.changes import Action, Change, has_same_content
from jevtui.sandbox.sandbox import Sandbox
from jevtui.saving.history import is_made_by

# Other requests are served between two batches.
_BATCH = 500
RUNS_LATER = "runs later unasked"
CONTESTED = "someone else changed it meanwhile"


@dataclass
class Weight:
    # Not the caches, which nobody needs to read about.
    notable: list[Change]
    # By path, why a change needs the person.
    concerns: dict[str, str] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    loses: list[str] = field(default_factory=list)
    # Why the changes may not be applied at all.
    refusal: str = ""
    cannot_be_undone: bool = False

    def covers(self, later: "Weight") -> bool:
        """Whether an approval of these changes holds for those."""
        return (
            set(later.notable) <= set(self.notable)
            and later.concerns.keys() <= self.concerns.keys()
        )

    def add(self, paths: list[str], concern: str, reason: str) -> None:
        if paths:
            self.concerns |= dict.fromkeys(paths, concern)
            self.reasons.append(reason)


async def weigh_changes(
    changes: list[Change], command: ApprovalRequest, root: str, services: Services
) -> Weight:
    planner = services.planner
    places = Places(planner.machine, command.workspace)
    checkout = places.checkout_holding(root)
    # By name alone, because there may be tens of thousands.
    place_of = {c: _place(c.path, root, checkout) for c in changes}
    # A name such as `build` only suggests that nobody's work is there. Git has to confirm it.
    work = set()
    if doubtful := _may_lose_work_as_output(place_of):
        is_made = partial(is_made_by, services.store.database, command.tree)
        work = await asyncio.to_thread(persons_work, doubtful, places, is_made)
    weight = Weight(
        [c for c, at in place_of.items() if c.path in work or not at.is_cache or at.runs_later]
    )
    if weight.notable:
        deletes = any(change.action is Action.DELETE for change in changes)
        moved = await asyncio.to_thread(_moved, changes) if deletes else set()
        # Whatever lands in a folder is weighed, so the folder itself need not be.
        files = [change for change in weight.notable if not change.is_folder]
        for start in range(0, len(files), _BATCH):
            await _climb(files[start : start + _BATCH], moved, command, planner, weight)
            await asyncio.sleep(0)
    if not weight.refusal:
        later = await asyncio.to_thread(_run_later, place_of, root, places, planner.sandbox)
        weight.notable = list(dict.fromkeys([*weight.notable, *later]))
        unseen = [change.path for change in later if change.path not in weight.concerns]
        weight.add(unseen, RUNS_LATER, "It changes what git or OpenCode would run later.")
    contested = [
        change.path
        for change, place in place_of.items()
        if change.is_contested and (change.path in work or not place.is_build_output)
    ]
    weight.add(contested, CONTESTED, "It would replace what was changed while it ran.")
    return weight


def _may_lose_work_as_output(changes: dict[Change, Place]) -> list[str]:
    """The outermost of the deleted caches, and the build output that someone else changed."""
    deleted = {c.path for c, at in changes.items() if c.action is Action.DELETE and at.is_cache}
    contested = (c.path for c, at in changes.items() if c.is_contested and at.is_build_output)
    return sorted({*contested, *(path for path in deleted if os.path.dirname(path) not in deleted)})


async def _climb(
    files: list[Change], moved: set[str], command: ApprovalRequest, planner: Planner, weight: Weight
) -> None:
    deleted = tuple(c.path for c in files if c.action is Action.DELETE and c.path not in moved)
    # The ladder goes by what these come to say, and not by their names alone.
    diffs = {c.path: diff_of(c) for c in files if c.source and is_formatter_settings(c.path)}
    unread = [path for path, diff in diffs.items() if diff is None]
    weight.add(unread, RUNS_LATER, "It changes a formatter's settings, which cannot be read.")
    request = ApprovalRequest(
        **command.model_dump(include={"workspace", "session", "call", "root"}),
        action="edit",
        resources=list(dict.fromkeys(change.path for change in files)),
        removes=deleted,
        detail="\n".join(filter(None, diffs.values())),
        host_effect="ask",
        host_rules=command.host_rules,
    )
    # Trust is about running a project's code, which is over. What it wrote is saved first.
    facts, plan = await planner.plan((await planner.gather(request)).trusting(), may_judge=False)
    if plan.effect == "deny":
        weight.refusal = plan.reason
    elif plan.effect != "allow":
        weight.reasons.append(plan.reason)
        if facts.loses and deleted:
            weight.loses.append(facts.loses)
        for finding in facts.findings:
            if finding.level > Level.NEEDS_TRUST:
                concern = finding.why.partition(", which ")[2] or finding.why.rpartition(", ")[2]
                weight.concerns[finding.operation.path] = concern
            elif finding.part in plan.parts:
                weight.concerns.setdefault(finding.operation.path, "a rule of yours asks about it")


def _run_later(
    changes: dict[Change, Place], root: str, places: Places, sandbox: Sandbox
) -> list[Change]:
    links = {change.path for change in changes if change.source and os.path.islink(change.source)}
    ordinary = [change.path for change, place in changes.items() if not place.is_cache]
    entry_points = None
    if ordinary or links:
        entry_points = EntryPoints(root, places, sandbox.links_in(root), ordinary)
    paths = {change.path for change in changes if change.action is not Action.DELETE}
    parents = {os.path.dirname(path) for path in paths}
    return [
        change
        for change in changes
        if change.path in paths and not (change.is_folder and change.path in parents)
        if changes[change].runs_later
        or (entry_points and change.path in entry_points)
        or (entry_points and change.path in links and entry_points.is_redirected_by(change.path))
        or is_installed(changes[change])
        or makes_a_repository(change.path, paths)
    ]


def _moved(changes: list[Change]) -> set[str]:
    """The deleted files whose content lives on under another name."""
    made = defaultdict(list)
    for change in changes:
        if change.source and not change.is_folder:
            found = os.lstat(change.source)
            made[found.st_size, found.st_mtime_ns].append(change.source)
    return {
        change.path
        for change in changes
        if change.action is Action.DELETE and change.replaces
        if any(has_same_content(source, change.path) for source in made[change.replaces[1:3]])
    }


def _place(path: str, root: str, checkout: Checkout | None) -> Place:
    if not is_within(path, root):
        return Place(path, Zone.SCRATCH, path)
    return Place(path, Zone.WORKSPACE, path[len(root) + 1 :], checkout=checkout)
