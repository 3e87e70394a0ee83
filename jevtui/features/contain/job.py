"""One contained command, followed until its changes are applied or dropped."""

import asyncio
import logging
import threading
from collections.abc import Awaitable
from contextlib import suppress

from jevtui.errors import JevtuiError
from jevtui.features.approvals.places import Places
from jevtui.features.contain.review import WaitingReview, name_of, review_of
from jevtui.features.contain.weighing import Weight, weigh_changes
from jevtui.features.feature import Services
from jevtui.features.saving.scope import rebuilt_in, store_call
from jevtui.protocol.messages import ApprovalRequest, Verdict
from jevtui.protocol.methods import Caller
from jevtui.sandbox.changes import Change
from jevtui.sandbox.runs import Run
from jevtui.saving.model import CannotSave, Scope
from jevtui.text import counted

log = logging.getLogger(__name__)

# A command that is interrupted reports no result, so its end has to be noticed.
_POLL_SECONDS = 0.2
# Setting a sandbox up takes longer than this, so even the briefest command is seen running.
_START_POLL_SECONDS = 0.005
_USUAL_START_SECONDS = 1
# So that the reply goes out first.
_REMOVAL_DELAY_SECONDS = 0.02
_NEVER_LAUNCHED_SECONDS = 3600
_NAMES_TOLD = 5
_DROPPED = "None of this command's changes to files were kept."


class Nobody:
    """Stands for the plugin of a run that an earlier engine left."""

    is_closed, pid = False, 0

    def notify(self, method: str, params: object) -> None:
        pass

    async def call(self, method: str, params: object) -> None:
        raise JevtuiError("OpenCode is not connected.")


class Job:
    def __init__(
        self,
        run: Run,
        request: ApprovalRequest,
        caller: Caller,
        services: Services,
        applying: asyncio.Lock,
        setup: Awaitable[str] | None,
    ) -> None:
        """`setup` ends when the launcher may go on, and gives what to say if it failed."""
        self.run, self.request, self.caller = run, request, caller
        self._services, self._applying, self._root = services, applying, run.record.project
        self._places = Places(services.planner.machine, request.workspace)
        self._saved_as = store_call(request, self._places.workspace)
        self._is_reported = asyncio.Event()
        self.has_ended = asyncio.Event()
        self.ran_to_its_end = False
        self.setup_failure = ""
        self._review: WaitingReview | None = None
        # What the agent must be told of the changes. Empty if they were simply applied.
        self.note = asyncio.create_task(self._follow(setup))

    def reported_by(self, caller: Caller) -> None:
        self.caller = caller
        if self._review:
            self._review.owner = caller
        self._is_reported.set()

    async def _follow(self, setup: Awaitable[str] | None) -> str:
        self.setup_failure = await setup if setup else ""
        await self._wait_for_the_end()
        self.ran_to_its_end = self.run.ran_to_its_end
        self.has_ended.set()
        try:
            note = "" if self.setup_failure else await self._settle()
        except (OSError, JevtuiError, RecursionError) as error:
            log.exception("cannot apply the changes in %s", self.run.folder)
            note = f"{_DROPPED} They could not be read or applied: {error}"
            self._record("failed", note)
        with suppress(OSError):
            await asyncio.to_thread(self.run.close)
        threading.Timer(_REMOVAL_DELAY_SECONDS, self.run.remove).start()
        return note

    async def _wait_for_the_end(self) -> None:
        run = self.run
        while not self._is_reported.is_set():
            pause = _POLL_SECONDS
            if run.has_started:
                if not run.is_running:
                    return
                run.put_off_teardown()
            elif self.caller.is_closed or run.age_seconds > _NEVER_LAUNCHED_SECONDS:
                return
            elif run.age_seconds < _USUAL_START_SECONDS:
                pause = _START_POLL_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_reported.wait(), pause)
        pause = 0.001
        while run.is_running:
            await asyncio.sleep(pause := min(2 * pause, _POLL_SECONDS))

    async def _settle(self) -> str:
        if self.run.is_half_applied:
            left = self.run.finish_applying()
            with suppress(CannotSave):
                await asyncio.to_thread(self._services.store.finish, self._saved_as)
            return self._note_on(left)
        approved: Weight | None = None
        while True:
            # Two commands' changes are never read and applied in between each other.
            async with self._applying:
                if not (changes := await asyncio.to_thread(self.run.changes)):
                    return ""
                weight = await weigh_changes(changes, self.request, self._root, self._services)
                if weight.refusal:
                    self._record("dropped", weight.refusal)
                    return f"{_DROPPED} {weight.refusal}"
                # What the person approved may have been overtaken while the card waited.
                is_approved = approved is not None and approved.covers(weight)
                if is_approved or not weight.reasons:
                    try:
                        left = await asyncio.to_thread(self._save_and_apply, changes)
                    except CannotSave as error:
                        if not (approved and approved.cannot_be_undone):
                            weight.cannot_be_undone = True
                            weight.reasons.insert(0, f"It cannot be undone: {error}.")
                        else:
                            return self._note_on(await asyncio.to_thread(self.run.apply, changes))
                    else:
                        return self._note_on(left)
            verdict = await self._ask(weight)
            if verdict.effect != "allow":
                return _note_on_dropping(verdict, weight, self._places)
            approved = weight

    def _save_and_apply(self, changes: list[Change]) -> dict[str, str]:
        scope = Scope(
            paths=tuple(change.path for change in changes if not change.is_folder),
            shallow=tuple(change.path for change in changes if change.is_folder),
            rebuilt=rebuilt_in(self._places),
        )
        store = self._services.store
        store.save(self._saved_as, scope)
        try:
            return self.run.apply(changes)
        finally:
            with suppress(CannotSave):
                store.finish(self._saved_as, scope.rebuilt)

    async def _ask(self, weight: Weight) -> Verdict:
        card = await asyncio.to_thread(review_of, weight, self.request, self._places)
        self._review = WaitingReview(card, self.caller, self.request.tree, self._services)
        self._services.inbox.show(self._review)
        self._services.inbox.announce(self._review, "Changes to review")
        return await self._review.ended

    def _note_on(self, left: dict[str, str]) -> str:
        if not left:
            return ""
        named = [f"{name_of(path, self._places)} ({why})" for path, why in left.items()]
        note = f"This command's changes were applied, except to {_some_of(named)}."
        self._record("failed", note)
        return note

    def _record(self, outcome: str, reason: str) -> None:
        activity = self._services.begin("contain", self.request, "changes", self.request.subject)
        activity.record(outcome, reason, "fail" if outcome == "failed" else "gate", stopped=True)


def _note_on_dropping(verdict: Verdict, weight: Weight, places: Places) -> str:
    cause = {
        "denied": "The user declined them.",
        "timeout": "They needed the user's approval, and nobody answered.",
    }.get(verdict.ending or "", "")
    named = _some_of([name_of(path, places) for path in weight.concerns])
    about = f"It is about {named}." if named else ""
    advice = "Do not make that change in another way; go on without it, or ask the user."
    return " ".join(filter(None, [_DROPPED, cause, verdict.note, verdict.reason, about, advice]))


def _some_of(names: list[str]) -> str:
    more = len(names) - _NAMES_TOLD
    return ", ".join(names[:_NAMES_TOLD]) + (f" and {counted(more, 'other')}" if more > 0 else "")
