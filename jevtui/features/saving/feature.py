"""Saves before each call, and notes afterwards what the call really changed."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import psutil

from jevtui.errors import JevtuiError
from jevtui.features.approvals.facts import Facts, gather_facts
from jevtui.features.approvals.findings import Finding
from jevtui.features.approvals.places import Places
from jevtui.features.call import Call, Outcome
from jevtui.features.feature import Feature, Services
from jevtui.features.saving.open_saves import OpenSave, OpenSaves
from jevtui.features.saving.promise import cannot_be_undone
from jevtui.features.saving.scope import rebuilt_in, scopes_of, store_call
from jevtui.features.saving.targets import targets_in
from jevtui.features.saving.undoing import Undoing
from jevtui.protocol.guards import Happening, ToolResult
from jevtui.protocol.methods import Caller, Method
from jevtui.saving import model
from jevtui.saving.copying import Saved
from jevtui.saving.model import CannotSave, Rebuilt, Scope
from jevtui.saving.threads import in_thread
from jevtui.secrets.names import has_wildcard
from jevtui.shell.operations import Kind
from jevtui.shell.words import is_exact

# An interrupted call takes a moment to die, and may change files until then.
_DYING_SECONDS = 2
_SMALL_FILE_BYTES = 2**20
_READING_TOOLS = ("read", "grep", "glob", "webfetch", "websearch", "jev_")


class Saving(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._store = services.store
        self._open = OpenSaves(self._store, self._rebuilt_for)
        self._undoing = Undoing(services, self._open.is_running)

    @property
    def methods(self) -> Mapping[str, Method]:
        return self._undoing.methods

    def _rebuilt_for(self, call: model.Call) -> Callable[[str], Rebuilt]:
        return rebuilt_in(Places(self.services.planner.machine, call.project))

    async def before(self, call: Call) -> None:
        self._undoing.meet(call.caller, call.request)
        # Otherwise the last call could be credited with what this one changes.
        if finishing := self._store.finishing(call.request.tree):
            await asyncio.wait(map(asyncio.wrap_future, finishing))
        facts, saves = call.facts, call.plan.saves
        if all(map(_is_mere_word, saves)):
            return
        key = store_call(call.request, facts.places.workspace, call.id)
        if call.plan.effect == "hold" or self._open.is_running(key) or _is_outdated(call):
            # After a wait, a glob may match other files and a link may lead elsewhere.
            machine = facts.places.machine
            facts = await gather_facts(call.request, machine, facts.project, asks_git=False)
            saves = targets_in(facts.findings)
        try:
            is_approved = bool(call.facts.obstacle)
            saved = await in_thread(self._save, key, saves, facts, is_approved=is_approved)
        except CannotSave as cause:
            raise JevtuiError(cannot_be_undone(cause)) from cause
        if saved:
            self._open.add(
                OpenSave(
                    key,
                    rebuilt_in(facts.places),
                    _pid_of(call.caller),
                    saved,
                    is_command=call.request.action == "shell",
                    starts_background=any(
                        each.operation.kind is Kind.BACKGROUND for each in facts.findings
                    ),
                )
            )
        if not call.request.call:
            self._open.tidy_if_due()

    def _save(
        self, key: model.Call, saves: tuple[Finding, ...], facts: Facts, *, is_approved: bool
    ) -> Saved | None:
        """Save as much as can be. It is an obstacle only if what is required cannot be."""
        whole, required = scopes_of(saves, facts.parts, facts.places)
        scopes = [whole] if whole == required else [whole, required]
        if is_approved:
            scopes.append(Scope(tuple(filter(_is_small_file, required.paths))))
        for scope in scopes:
            try:
                return None if scope.is_empty else self._store.save(key, scope)
            except CannotSave:
                if scope is scopes[-1]:
                    raise
        return None

    async def after(self, outcome: Outcome) -> None:
        result = outcome.result
        self._undoing.meet(outcome.caller, result)
        if result.tool.startswith(_READING_TOOLS):
            return
        if not outcome.calls:
            await self._open.knows_earlier_saves.wait()
        saves = self._open.of_call(result.session, result.call)
        has_not_exited = result.tool == "shell" and result.exit_code is None and not result.failed
        for save in saves:
            if not _is_result_of(result, save, is_only=len(saves) == 1):
                continue
            if has_not_exited or save.starts_background:
                self._open.outlive([save], may_be_unseen=True)
            else:
                await self._open.finish(save)

    async def refused(self, call: Call) -> None:
        await self._open.forget(store_call(call.request, call.facts.places.workspace, call.id))

    async def answered_late(self, session: str, call: str, *, is_approved: bool) -> None:
        await self._open.knows_earlier_saves.wait()
        for save in self._open.of_call(session, call):
            if not is_approved:
                await self._open.forget(save.call)
                continue
            try:
                await in_thread(self._store.save_again, save.call, save.rebuilt)
            except CannotSave as cause:
                raise JevtuiError(cannot_be_undone(cause)) from cause

    async def runs_unready(self, session: str, call: str) -> None:
        for save in self._open.of_call(session, call):
            if not save.is_command:
                await self._rescue(save)

    async def _rescue(self, save: OpenSave) -> None:
        """Keep the files of an edit whatever their size."""
        paths = [entry.item.path for entry in save.saved.entries] if save.saved else []
        try:
            paths = paths or await in_thread(self._store.paths_of, save.call)
            scope = Scope(tuple(paths))
            saved = await in_thread(self._store.save, save.call, scope, any_size=True)
        except CannotSave as cause:
            raise JevtuiError(f"Saving failed after you answered: {cause}.") from cause
        self._open.add(replace(save, saved=saved))

    def turn_ended(self, session: str) -> None:
        if saves := [save for save in self._open.all() if save.call.session == session]:
            self._open.start(self._cut_off(saves, self._undoing.waiting()))

    def disconnected(self, caller: Caller) -> None:
        if saves := [save for save in self._open.all() if save.saved]:
            self._open.start(self._cut_off_orphans(saves, self._undoing.waiting()))

    async def _cut_off_orphans(self, saves: list[OpenSave], waiting: set[tuple[str, str]]) -> None:
        """An OpenCode that is still there connects again, and its calls go on."""
        await asyncio.sleep(_DYING_SECONDS)
        alive = {pid for pid in {save.host for save in saves} if pid and psutil.pid_exists(pid)}
        # One that has been answered meanwhile has been saved again.
        unchanged = set(saves).intersection(self._open.all())
        await self._cut_off([save for save in unchanged if save.host not in alive], waiting)

    async def _cut_off(self, saves: list[OpenSave], waiting: set[tuple[str, str]]) -> None:
        """These calls will have no result."""
        sessions: dict[str, list[OpenSave]] = {}
        for save in saves:
            if save.call[:2] in waiting:
                # It never ran, so what changed while its prompt was up is the person's own work.
                await self._open.forget(save.call)
            else:
                sessions.setdefault(save.call.session, []).append(save)
        await asyncio.sleep(_DYING_SECONDS)
        for each in sessions.values():
            self._open.outlive(each)

    async def happened(self, caller: Caller, happening: Happening) -> None:
        self._undoing.meet(caller, happening)


def _is_result_of(result: ToolResult, save: OpenSave, *, is_only: bool) -> bool:
    """The calls that a script makes share its id, and each has a result before the script's."""
    if result.tool == "execute" or save.is_command is None:
        return True
    is_same_kind = save.is_command == (result.tool == "shell")
    return is_same_kind and (is_only or save.call.subject.removeprefix("edit ") == result.source)


def _pid_of(caller: Caller) -> int | None:
    with suppress(JevtuiError):
        return caller.pid
    return None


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
