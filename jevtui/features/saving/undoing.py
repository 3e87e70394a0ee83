"""The person's methods: to list changes, look at one and undo it. The agent is told of an undo."""

from collections.abc import Callable

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.features.feature import Services
from jevtui.features.saving import descriptions
from jevtui.processes import require_person
from jevtui.protocol.changes import (
    ChangeChoice,
    ChangeDetails,
    ChangeQuery,
    ChangeSummary,
    UndoResult,
)
from jevtui.protocol.messages import Card, Origin, Post
from jevtui.protocol.methods import Caller, Method
from jevtui.saving import undo
from jevtui.saving.diffs import diff_of
from jevtui.saving.model import Area, Call, Change
from jevtui.saving.threads import in_thread
from jevtui.secrets.values import scrub
from jevtui.text import counted, elide

MAX_DIFF_CHARACTERS = 200_000
_ENTRIES_LISTED = 20
_NOTES_KEPT = 20


class Undoing:
    def __init__(self, services: Services, is_running: Callable[[Call], bool]) -> None:
        self._services, self._store, self._is_running = services, services.store, is_running
        # The OpenCode that each session was last heard from.
        self._hosts: LRUCache[str, Caller] = LRUCache(2000)
        self.methods = {
            "changes.list": Method(ChangeQuery, self._list),
            "changes.show": Method(ChangeChoice, self._show),
            "changes.diff": Method(ChangeChoice, self._diff),
            "changes.undo": Method(ChangeChoice, self._undo),
        }

    def meet(self, caller: Caller, origin: Origin) -> None:
        """Tell a session of the undos that it has missed."""
        if self._hosts.get(origin.tree) is not caller:
            self._hosts[origin.tree] = caller
            self._deliver(origin)

    def _deliver(self, origin: Origin) -> None:
        host, session = self._hosts.get(origin.tree), self._services.sessions.of(origin)
        if host and not host.is_closed and session.untold:
            host.notify("session.post", Post(session=origin.tree, text="\n".join(session.untold)))
            session.untold = []
            self._services.sessions.save(origin)

    async def _list(self, caller: Caller, query: ChangeQuery) -> list[ChangeSummary]:
        require_person(caller.pid)
        changes = self._store.changes(limit=query.limit, most_entries=_ENTRIES_LISTED)
        waiting = self.waiting()
        return await in_thread(lambda: [_brief(each) for each in changes if each.has_run(waiting)])

    async def _show(self, caller: Caller, choice: ChangeChoice) -> ChangeDetails:
        require_person(caller.pid)

        def show() -> ChangeDetails:
            change = self._find(choice)
            paths = _paths(change, choice)
            preview = undo.preview_of(change, paths)
            return descriptions.details_of(preview, undo.entries_at(change.entries, paths))

        return await in_thread(show)

    async def _diff(self, caller: Caller, choice: ChangeChoice) -> str:
        require_person(caller.pid)

        def diff() -> str:
            change = self._find(choice)
            [entry, *_] = change.entries[choice.item or 0 :] or change.entries
            if entry.item.area is not Area.FILE:
                sides = (("-", entry.before), ("+", entry.after))
                lines = [(s, line) for s, v in sides for line in v.data.splitlines()]
                return "\n".join(sign + line.decode(errors="replace") for sign, line in lines)
            return scrub(diff_of(self._store.database, change, entry))

        return elide(await in_thread(diff), MAX_DIFF_CHARACTERS)

    async def _undo(self, caller: Caller, choice: ChangeChoice) -> UndoResult:
        require_person(caller.pid)
        change = await in_thread(self._find, choice)
        paths, call = _paths(change, choice), change.call
        if not change.is_finished and not self._is_running(call):
            await in_thread(self._store.finish, call, is_late=True)
        origin = Origin(
            workspace=call.project, session=call.session, call=undo.call_id(change), root=call.root
        )
        activity = self._services.begin("saving", origin, "undo", call.subject)
        undone = await in_thread(undo.undo, self._store, change.id, paths)
        restored = [each for each in undone.preview.entries if each.item not in undone.failures]
        if restored:
            activity.record("undone", f"You undid {counted(len(restored), 'change')}.", "person")
            session = self._services.sessions.of(origin)
            note = scrub(descriptions.note_for_agent(change, restored))
            session.untold = [*session.untold, note][-_NOTES_KEPT:]
            self._services.sessions.save(origin)
            self._deliver(origin)
        return UndoResult(
            restored=len(restored),
            redo=None if undone.redo is None else str(undone.redo),
            failures={
                descriptions.name_of(item, call.project): cause
                for item, cause in list(undone.failures.items())[: descriptions.MAX_ITEMS_SHOWN]
            },
        )

    def waiting(self) -> set[tuple[str, str]]:
        """The session and id of each call that waits for an answer."""
        cards = [card for card in self._services.inbox.cards if isinstance(card, Card)]
        return {(card.session, card.verdict.call or card.id) for card in cards}

    def _find(self, choice: ChangeChoice) -> Change:
        if choice.id:
            is_number = choice.id.isascii() and choice.id.isdigit() and len(choice.id) < 18
            if change := self._store.change(int(choice.id)) if is_number else None:
                return change
            raise JevtuiError(f"There is no change {choice.id}. `jevtui changes` lists them.")
        if not choice.call:
            return undo.newest(self._store, self.waiting())
        if change := self._store.change_of(choice.session, choice.call):
            return change
        raise JevtuiError("This call changed nothing that jevtui has saved.")


def _brief(change: Change) -> ChangeSummary:
    more = change.more + max(0, len(change.entries) - _ENTRIES_LISTED)
    entries = change.entries[:_ENTRIES_LISTED]
    return descriptions.summary_of(change._replace(entries=entries, more=more))


def _paths(change: Change, choice: ChangeChoice) -> tuple[str, ...]:
    if choice.item is None:
        return choice.paths
    items = [entry.item for entry in change.entries[choice.item : choice.item + 1]]
    if not items or items[0].area is not Area.FILE:
        raise JevtuiError("Only a file can be undone alone. Undo the whole call instead.")
    return (items[0].path,)
