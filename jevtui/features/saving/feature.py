"""Saves before each call, and notes afterwards what the call really changed."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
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
from jevtui.secrets.names import has_wildcard
from jevtui.shell.operations import Kind
from jevtui.shell.words import is_exact

log = logging.getLogger(__name__)

# An interrupted command takes a moment to die, and may change files until then.
_DYING_SECONDS = 2
_TIDY_EVERY_SECONDS = 3600
_SMALL_FILE_BYTES = 2**20
_READING_TOOLS = ("read", "grep", "glob", "webfetch", "websearch", "jev_")


class _Running(NamedTuple):
    rebuilt: Callable[[str], Rebuilt] = Scope().rebuilt
    # None for a call that an earlier engine saved for.
    is_command: bool | None = None
    outlives_call: bool = False


class Saving(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._store = services.store
        # The open saves, by session and call id. The calls of a script share both.
        self._running: LRUCache[tuple[str, str], dict[model.Call, _Running]] = LRUCache(2000)
        self._undoing = Undoing(services, self._is_running)
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_untidy, self._knows_open_saves = asyncio.Event(), asyncio.Event()
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            self._start(self._keep_tidy())

    @property
    def methods(self) -> Mapping[str, Method]:
        return self._undoing.methods

    def _is_running(self, key: model.Call) -> bool:
        running = self._running.get(key[:2], {}).get(key)
        return running is not None and running.is_command is not None

    def _take(self, key: model.Call) -> _Running | None:
        calls = self._running.get(key[:2], {})
        running = calls.pop(key, None)
        if not calls:
            self._running.pop(key[:2], None)
        return running

    async def before(self, call: Call) -> None:
        self._undoing.meet(call.caller, call.request)
        # Otherwise the last call could be credited with what this one changes.
        if finishing := self._store.finishing(call.request.tree):
            await asyncio.wait(map(asyncio.wrap_future, finishing))
        facts, saves = call.facts, call.plan.saves
        if all(map(_is_mere_word, saves)):
            return
        key = store_call(call.request, facts.places.workspace, call.id)
        if call.plan.effect == "hold" or self._is_running(key) or _is_outdated(call):
            # After a wait, a glob may match other files and a link may lead elsewhere.
            machine = facts.places.machine
            facts = await gather_facts(call.request, machine, facts.project, asks_git=False)
            saves = targets_in(facts.findings)
        try:
            await in_thread(self._save, key, saves, facts, is_approved=bool(call.facts.obstacle))
        except CannotSave as cause:
            raise JevtuiError(cannot_be_undone(cause)) from cause
        outlives_call = any(each.operation.kind is Kind.BACKGROUND for each in facts.findings)
        running = _Running(rebuilt_in(facts.places), call.request.action == "shell", outlives_call)
        self._running.setdefault(key[:2], {})[key] = running
        if not call.request.call:
            self._tidy_if_due()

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
        if not outcome.calls:
            await self._knows_open_saves.wait()
        calls = self._running.get((result.session, result.call), {})
        is_only = len(calls) == 1
        for key, running in list(calls.items()):
            if result.tool == "shell" and result.exit_code is None and not result.failed:
                calls[key] = running._replace(outlives_call=True)
            elif _is_result_of(result, key, running, is_only=is_only):
                self._finish(key)

    async def refused(self, call: Call) -> None:
        key = store_call(call.request, call.facts.places.workspace, call.id)
        if self._take(key):
            with suppress(CannotSave):
                await in_thread(self._store.forget, key)

    async def answered_late(self, session: str, call: str, *, is_approved: bool) -> None:
        await self._knows_open_saves.wait()
        try:
            for key in list(self._running.get((session, call), {})):
                if not is_approved:
                    self._take(key)
                    await in_thread(self._store.forget, key)
                    continue
                places = Places(self.services.planner.machine, key.project)
                await in_thread(self._store.save_again, key, rebuilt_in(places))
        except CannotSave as cause:
            log.error("cannot save again after a late answer: %s", cause)

    def turn_ended(self, session: str) -> None:
        calls = [calls for (owner, _), calls in self._running.items() if owner == session]
        if keys := [key for each in calls for key in each]:
            self._start(self._finish_later(keys))

    async def happened(self, caller: Caller, happening: Happening) -> None:
        self._undoing.meet(caller, happening)

    async def _finish_later(self, keys: list[model.Call]) -> None:
        await asyncio.sleep(_DYING_SECONDS)
        for key in keys:
            self._finish(key)

    def _finish(self, key: model.Call) -> None:
        """What a background command changes is not yet known, so its save stays open."""
        running = self._running.get(key[:2], {}).get(key)
        if running and not running.outlives_call:
            self._take(key)
            self._store.finish_soon(key, running.rebuilt).add_done_callback(_log_failure)
        self._tidy_if_due()

    def _tidy_if_due(self) -> None:
        if self._store.is_untidy:
            self._is_untidy.set()

    async def _keep_tidy(self) -> None:
        with suppress(CannotSave):
            for key in await in_thread(self._store.left_open):
                self._running.setdefault(key[:2], {}).setdefault(key, _Running())
        self._knows_open_saves.set()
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
    if result.tool == "execute" or running.is_command is None:
        return True
    is_same_kind = running.is_command == (result.tool == "shell")
    return is_same_kind and (is_only or key.subject.removeprefix("edit ") == result.source)


def _log_failure(finishing: Future[None]) -> None:
    if cause := finishing.exception():
        log.error("cannot note what a call changed: %s", cause)


def _is_outdated(call: Call) -> bool:
    """Whether the paths that it names may have changed in the moment that the judge took."""
    if not call.plan.judgment or call.plan.by == "cache":
        return False
    return has_wildcard(call.request.subject) or any(
        os.path.realpath(path) != finding.place.path
        for finding in call.plan.saves
        if finding.place and is_exact(path := finding.operation.path)
    )


def _is_mere_word(finding: Finding) -> bool:
    """Most arguments of an unknown program name no file."""
    place = finding.place
    return finding.operation.kind is Kind.MENTION and not (place and os.path.isfile(place.path))


def _is_small_file(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) <= _SMALL_FILE_BYTES
