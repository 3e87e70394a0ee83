"""What a card says about undoing its request."""

from typing import NamedTuple

from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.findings import Level
from jevtui.features.approvals.plan import Plan
from jevtui.features.saving.scope import scopes_of
from jevtui.features.saving.targets import is_all_saved, is_saved_in_passing
from jevtui.saving.model import CannotSave
from jevtui.saving.store import Store
from jevtui.saving.threads import in_thread
from jevtui.shell.operations import CHANGES


class Promise(NamedTuple):
    text: str = ""
    can_undo: bool = False
    cannot_save: bool = False


def cannot_be_undone(cause: object) -> str:
    return f"This cannot be undone: {cause}."


async def promise_for(store: Store, facts: Facts, plan: Plan) -> Promise:
    if all(map(is_saved_in_passing, plan.saves)):
        destroys = any(
            finding.level is Level.DESTRUCTIVE or finding.operation.kind in CHANGES
            for finding in facts.findings
            if not finding.place or not finding.place.path.startswith("/dev/")
        )
        return Promise("This cannot be undone." if destroys else "")
    try:
        await in_thread(lambda: store.check(scopes_of(plan.saves, facts.parts, facts.places)[0]))
    except CannotSave as cause:
        return Promise(cannot_be_undone(cause), cannot_save=True)
    if is_all_saved(facts.findings):
        return Promise("This can be undone.", can_undo=True)
    return Promise("The files that it is known to change are saved. The rest cannot be undone.")
