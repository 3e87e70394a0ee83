"""Saves before each call, and notes afterwards what the call really changed."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.features.approvals.facts import Facts, gather_facts
from jevtui.features.approvals.findings import Finding
from jevtui.features.approvals.places import Places
from jevtui.features.call import Call, Outcome
from jevtui.features.feature import Feature, Services
from jevtui.features.saving.promise import cannot_be_undone
from jevtui.features.saving.scope import rebuilt_in, scopes_of, store_call
from jevtui.features.saving.targets import targets_in
from jevtui.features.saving.undoing import Undoing
from jevtui.protocol.guards import Happening, ToolResult
from jevtui.protocol.methods import Caller, Method
from jevtui.saving import model
from jevtui.saving.model import CannotSave, Rebuilt, Scope
from jevtui.saving.threads import in_thread
from jevtui.shell.operations import Kind

log = logging.getLogger(__name__)

# An interrupted command takes a moment to die, and may change files until then.
_DYING_SECONDS = 2
_TIDY_EVERY_SECONDS = 3600
_SMALL_FILE_BYTES = 2**20
_READING_TOOLS = ("read", "grep", "glob", "webfetch", "websearch", "jev_")


class _Running(NamedTuple):
    rebuilt: Callable[[str], Rebuilt]
    is_command: bool
    outlives_call: bool


class Saving(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._store = services.store
        self._running: LRUCache[model.Call, _Running] = LRUCache(2000)
        self._undoing = Undoing(services, self._running)
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_untidy = asyncio.Event()
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            self._start(self._keep_tidy())

    @property
    def methods(self) -> Mapping[str, Method]:
        return self._undoing.methods

    async def before(self, call: Call) -> None:
        self._undoing.meet(call.caller, call.request)
        facts, saves = call.facts, call.plan.saves
        if all(map(_is_mere_word, saves)):
            return
        if call.plan.effect != "allow" or (call.plan.judgment and call.plan.by != "cache"):
            # After a wait, a glob may match other files and a link may lead elsewhere.
            machine = facts.places.machine
            facts = await gather_facts(call.request, machine, facts.project, asks_git=False)
            saves = targets_in(facts.findings)
        key = store_call(call.request, facts.places.workspace, call.id)
        try:
            await in_thread(self._save, key, saves, facts, is_approved=bool(call.facts.obstacle))
        except CannotSave as cause:
            raise JevtuiError(cannot_be_undone(cause)) from cause
        outlives_call = any(each.operation.kind is Kind.BACKGROUND for each in facts.findings)
        is_command = call.request.action == "shell"
        self._running[key] = _Running(rebuilt_in(facts.places), is_command, outlives_call)
        if not call.request.call:
            self._is_untidy.set()

    def _save(
        self, key: model.Call, saves: tuple[Finding, ...], facts: Facts, *, is_approved: bool
    ) -> None:
        """Save as much as can be. It is an obstacle only if what is required cannot be."""
        whole, required = scopes_of(saves, facts.parts, facts.places)
        scopes = [whole] if whole == required else [whole, required]
        if is_approved:
            scopes.append(Scope(tuple(filter(_is_small_file, required.paths))))
        for scope in scopes:
            try:
                if not scope.is_empty:
                    self._store.save(key, scope)
                return
            except CannotSave:
                if scope is scopes[-1]:
                    raise

    async def after(self, outcome: Outcome) -> None:
        result = outcome.result
        self._undoing.meet(outcome.caller, result)
        if result.tool.startswith(_READING_TOOLS):
            return
        keys = [key for key in self._running if key[:2] == (result.session, result.call)]
        if not keys and (not outcome.calls or any(c.plan.saves for c in outcome.calls)):
            # An earlier engine may have saved for it.
            with suppress(CannotSave):
                keys = await in_thread(self._store.unfinished, result.session, result.call)
        for key in keys:
            running = self._running.get(key)
            if result.tool == "shell" and result.exit_code is None and not result.failed:
                if running:
                    self._running[key] = running._replace(outlives_call=True)
            elif not running or _is_result_of(result, key, running, is_only=len(keys) == 1):
                await self._finish(key)

    async def refused(self, call: Call) -> None:
        key = store_call(call.request, call.facts.places.workspace, call.id)
        if self._running.pop(key, None):
            with suppress(CannotSave):
                await in_thread(self._store.forget, key)

    async def answered_late(self, session: str, call: str, *, is_approved: bool) -> None:
        try:
            for key in await in_thread(self._store.unfinished, session, call):
                if not is_approved:
                    await in_thread(self._store.forget, key)
                    continue
                places = Places(self.services.planner.machine, key.project)
                await in_thread(self._store.save_again, key, rebuilt_in(places))
        except CannotSave as cause:
            log.error("cannot save again after a late answer: %s", cause)

    def turn_ended(self, session: str) -> None:
        if keys := [key for key in self._running if key.session == session]:
            self._start(self._finish_later(keys))

    async def happened(self, caller: Caller, happening: Happening) -> None:
        self._undoing.meet(caller, happening)

    async def _finish_later(self, keys: list[model.Call]) -> None:
        await asyncio.sleep(_DYING_SECONDS)
        for key in keys:
            if key in self._running:
                await self._finish(key)

    async def _finish(self, key: model.Call) -> None:
        """What a background command changes is not yet known, so its save stays open."""
        running = self._running.get(key)
        if not (running and running.outlives_call):
            self._running.pop(key, None)
            try:
                await in_thread(
                    self._store.finish, key, running.rebuilt if running else Scope().rebuilt
                )
            except CannotSave as cause:
                log.error("cannot note what a call changed: %s", cause)
        self._is_untidy.set()

    async def _keep_tidy(self) -> None:
        while True:
            self._is_untidy.clear()
            try:
                await in_thread(self._store.tidy)
            except CannotSave as cause:
                log.error("cannot tidy the saved copies: %s", cause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_untidy.wait(), _TIDY_EVERY_SECONDS)

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _is_result_of(result: ToolResult, key: model.Call, running: _Running, *, is_only: bool) -> bool:
    """The calls that a script makes share its id, and each has a result before the script's."""
    if result.tool == "execute":
        return True
    is_same_kind = running.is_command == (result.tool == "shell")
    return is_same_kind and (is_only or key.subject.removeprefix("edit ") == result.source)


def _is_mere_word(finding: Finding) -> bool:
    """Most arguments of an unknown program name no file."""
    place = finding.place
    return finding.operation.kind is Kind.MENTION and not (place and os.path.isfile(place.path))


def _is_small_file(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) <= _SMALL_FILE_BYTES
