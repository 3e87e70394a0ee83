"""Sets up the sandbox for a call that is to be contained, and tells the agent how it went."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.features.approvals.places import Zone, runs_later
from jevtui.features.call import Call, Outcome
from jevtui.features.contain.job import Job, Nobody
from jevtui.features.contain.site import site_of
from jevtui.features.contain.wants import note_on
from jevtui.features.feature import Feature, Services
from jevtui.protocol.contain import Launch, ShellChoice
from jevtui.protocol.messages import ApprovalRequest, Origin, Post
from jevtui.protocol.methods import Caller, Method
from jevtui.sandbox import host_shell
from jevtui.sandbox.runs import Run
from jevtui.sandbox.view import CannotContain
from jevtui.saving.threads import in_thread
from jevtui.shell.operations import CHANGES, Kind

log = logging.getLogger(__name__)

_CALLS_KEPT = 500
# A command that is still running this long after its result has been sent to the background.
_DYING_SECONDS = 4
_LOOKS = (Kind.LIST, Kind.READ, Kind.SEARCH)


class Contain(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._sandbox = services.planner.sandbox
        self._planned: LRUCache[tuple[str, str], Call] = LRUCache(_CALLS_KEPT)
        self._jobs: LRUCache[tuple[str, str], Job] = LRUCache(_CALLS_KEPT)
        self._applying: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._is_tidy = False
        for run in self._sandbox.runs():
            if run.record.label["engine"] == str(services.locations.socket):
                self._follow(run, ApprovalRequest.model_validate(run.record.label), Nobody())

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "contain.launch": Method(Launch, self._launch),
            "contain.shell": Method(ShellChoice, self._shell),
        }

    async def before(self, call: Call) -> None:
        if call.plan.contained:
            self._planned[_key(call.request)] = call
        scratch = self._sandbox.scratch
        for finding in call.facts.findings:
            if not finding.place or finding.place.zone is not Zone.SCRATCH:
                continue
            path, kind = finding.place.path, finding.operation.kind
            with suppress(OSError):
                if kind in CHANGES:
                    scratch(call.request.tree).claim([path])
                elif kind in _LOOKS and not call.plan.contained:
                    scratch(call.request.tree).hand_over(path, leaving=runs_later)

    async def _launch(self, caller: Caller, launch: Launch) -> str:
        """The program that the host must start in place of the shell."""
        call = self._planned.pop(_key(launch), None)
        if not call or not (containment := call.facts.containment):
            raise JevtuiError("jevtui lost track of this command, so it did not run. Try again.")
        request, locations = call.request, self.services.locations
        label = request.model_dump(mode="json") | {"engine": str(locations.socket)}
        site, shell = (
            site_of(call.facts, containment),
            host_shell.chosen(launch.shell, launch.environment),
        )
        try:
            run, launcher = self._sandbox.begin(site.project, shell, request.tree, label)
        except (CannotContain, OSError) as error:
            raise JevtuiError(self._give_up(site.project, str(error))) from error

        def furnish() -> str:
            try:
                self._sandbox.furnish(
                    run, site, shell, launch.environment, containment.scratch_paths
                )
            except Exception as error:
                log.exception("cannot set up %s", run.folder)
                return self._give_up(site.project, str(error))
            return ""

        self._follow(run, request, caller, asyncio.create_task(in_thread(furnish)))
        if not self._is_tidy:
            self._is_tidy = True
            asyncio.get_running_loop().run_in_executor(None, self._sandbox.tidy)
        return str(launcher)

    def _follow(
        self,
        run: Run,
        request: ApprovalRequest,
        caller: Caller,
        setup: Awaitable[str] | None = None,
    ) -> None:
        applying = self._applying[run.record.project]
        self._jobs[_key(request)] = Job(run, request, caller, self.services, applying, setup)

    def _give_up(self, root: str, cause: str) -> str:
        self._sandbox.note_failure(root, cause)
        return (
            f"jevtui could not set up its sandbox, so this did not run: {cause.rstrip('.')}. "
            "Send it again, and the user will be asked about it."
        )

    async def _shell(self, caller: Caller, choice: ShellChoice) -> str | None:
        """None if nothing would be contained there, so that the host keeps its own shell."""
        problem = await asyncio.to_thread(self._sandbox.problem)
        if problem or not self.services.project(choice.workspace).contain.enabled:
            return None
        return self._sandbox.shell_for_every_call(choice.configured, choice.environment)

    async def after(self, outcome: Outcome) -> None:
        result = outcome.result
        if not (job := self._jobs.pop(_key(result), None)):
            return
        job.reported_by(outcome.caller)
        try:
            await asyncio.wait_for(job.has_ended.wait(), _DYING_SECONDS)
        except TimeoutError:
            job.note.add_done_callback(partial(_post_note, job))
            notes = ["It runs in a sandbox, and its changes to files will appear when it ends."]
        else:
            output, root = "\n".join(result.texts), job.run.record.project
            if job.setup_failure:
                want = job.setup_failure
            elif result.exit_code and not job.ran_to_its_end and output.startswith("bwrap: "):
                want = self._give_up(root, output.partition("\n")[0])
            else:
                want = note_on(job.request.subject, result.exit_code, output, root)
            notes = [await asyncio.shield(job.note), want]
        if said := " ".join(filter(None, notes)):
            *earlier, last = result.texts or [""]
            result.texts = [*earlier, f"{last.rstrip()}\n\n[jevtui] {said}"]


def _post_note(job: Job, note: asyncio.Task[str]) -> None:
    if not note.cancelled() and note.result():
        text = f"[jevtui] {note.result()}"
        job.caller.notify("session.post", Post(session=job.request.session, text=text))


def _key(origin: Origin) -> tuple[str, str]:
    return origin.session, origin.call
