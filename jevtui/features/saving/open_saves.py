"""The saves whose calls have not ended, and how each is brought to an end.

The disk does not say who changed a file. So a call is credited only with what changes until a
moment after its result. If its processes run on, the same paths are saved again as a change of
their own, which lasts as long as those processes do.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache

from jevtui.features.saving.lingering import Lingering
from jevtui.saving.copying import Saved
from jevtui.saving.model import Call, CannotSave, Rebuilt
from jevtui.saving.store import Store
from jevtui.saving.threads import in_thread, start_thread

log = logging.getLogger(__name__)

# A background command that ends within this is credited with all of its changes.
_GRACE_SECONDS = 1
# How long to wait for one that has changed nothing, and whose processes cannot be found.
_UNSEEN_SECONDS = 60
_TIDY_EVERY_SECONDS = 3600


@dataclass(frozen=True, eq=False)
class OpenSave:
    call: Call
    rebuilt: Callable[[str], Rebuilt]
    # OpenCode's process id. None, like the next two, if an earlier engine made the save.
    host: int | None = None
    saved: Saved | None = None
    is_command: bool | None = None
    starts_background: bool = False

    @property
    def started(self) -> float:
        return self.saved.watch.started_ns / 10**9 if self.saved else 0


class OpenSaves:
    def __init__(
        self, store: Store, rebuilt_for: Callable[[Call], Callable[[str], Rebuilt]]
    ) -> None:
        self._store, self._rebuilt_for = store, rebuilt_for
        # By session and call id, which the calls of a script share.
        self._open: LRUCache[tuple[str, str], dict[Call, OpenSave]] = LRUCache(2000)
        # Those whose call has had its result, while its processes run on.
        self._outliving: set[Call] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_untidy, self.knows_earlier_saves = asyncio.Event(), asyncio.Event()
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            self.start(self._keep_house())

    def add(self, save: OpenSave) -> None:
        self._open.setdefault(save.call[:2], {})[save.call] = save

    def of_call(self, session: str, call_id: str) -> list[OpenSave]:
        return list(self._open.get((session, call_id), {}).values())

    def all(self) -> list[OpenSave]:
        return [save for saves in self._open.values() for save in saves.values()]

    def is_running(self, call: Call) -> bool:
        """As far as this engine has seen."""
        save = self._open.get(call[:2], {}).get(call)
        return bool(save and save.saved) or call in self._outliving

    def _take(self, call: Call) -> OpenSave | None:
        saves = self._open.get(call[:2], {})
        save = saves.pop(call, None)
        if not saves:
            self._open.pop(call[:2], None)
        return save

    async def forget(self, call: Call) -> None:
        if self._take(call):
            with suppress(CannotSave):
                await in_thread(self._store.forget, call)

    async def finish(self, save: OpenSave) -> None:
        """Its call has ended, and has left nothing running."""
        self._take(save.call)
        if not save.saved:
            await self._finish_late(save.call, save.rebuilt)
            return
        rest, is_compared = self._store.finish_soon(save.call, save.saved, save.rebuilt)
        if is_compared or save.saved.watch.snapshots:
            # After the reply has gone, which a thread would slow. Git is too slow to wait for.
            asyncio.get_running_loop().call_soon(start_thread, _logging_failure, rest)
        else:
            await asyncio.shield(asyncio.wrap_future(start_thread(_logging_failure, rest)))
        self.tidy_if_due()

    def outlive(self, saves: list[OpenSave], *, may_be_unseen: bool = False) -> None:
        """These calls of one session are over, but their processes may not be."""
        if saves := [save for save in saves if self._take(save.call)]:
            self._outliving.update(save.call for save in saves)
            self.start(self._outlive(saves, may_be_unseen))

    async def _outlive(self, saves: list[OpenSave], may_be_unseen: bool) -> None:
        since = min(save.started for save in saves)
        processes = await in_thread(Lingering, saves[0].call.session, since)
        is_unseen = may_be_unseen and not await in_thread(processes.are_running)
        runs_on = await _runs_for(processes, _GRACE_SECONDS, pause=0.02)
        if is_unseen:
            # `sudo` and `env -i` drop the variable that a session's processes are known by.
            with suppress(CannotSave):
                is_unseen = not await in_thread(self._store.change_of, *saves[0].call[:2])
        rests = [await self._split(save, runs_on=runs_on or is_unseen) for save in saves]
        if is_unseen:
            await asyncio.sleep(_UNSEEN_SECONDS)
        await _runs_for(processes, float("inf"), pause=0.5)
        for save, rest in zip(saves, rests, strict=True):
            if rest:
                await self._finish_late(rest, save.rebuilt)

    async def _split(self, save: OpenSave, *, runs_on: bool) -> Call | None:
        """Finish the call's own change. Returns what stays open while its processes run."""
        call, rest = save.call, None
        if runs_on and save.is_command is not False:
            if call.is_aftermath:
                return call
            try:
                await in_thread(self._store.save_again, call, save.rebuilt, rest := call.aftermath)
            except CannotSave as cause:
                log.error("cannot save again for a background command: %s", cause)
                return call
            self._outliving.add(rest)
        await self._finish_late(call, save.rebuilt)
        return rest

    async def _finish_late(self, call: Call, rebuilt: Callable[[str], Rebuilt]) -> None:
        try:
            await in_thread(self._store.finish, call, rebuilt, is_late=True)
        except CannotSave as cause:
            log.error("cannot note what a call changed: %s", cause)
        self._outliving.discard(call)
        self.tidy_if_due()

    def tidy_if_due(self) -> None:
        if self._store.is_untidy:
            self._is_untidy.set()

    async def _keep_house(self) -> None:
        try:
            with suppress(CannotSave):
                for call in await in_thread(self._store.left_open):
                    if not self.is_running(call):
                        self.add(save := OpenSave(call, self._rebuilt_for(call)))
                        if call.is_aftermath:
                            self.outlive([save])
        finally:
            self.knows_earlier_saves.set()
        while True:
            self._is_untidy.clear()
            try:
                await in_thread(self._store.tidy)
            except CannotSave as cause:
                log.error("cannot tidy the saved copies: %s", cause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_untidy.wait(), _TIDY_EVERY_SECONDS)

    def start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _runs_for(processes: Lingering, seconds: float, pause: float) -> bool:
    """Wait until they have ended, or for that long. Returns whether they still run."""
    deadline = time.monotonic() + seconds
    while (are_running := await in_thread(processes.are_running)) and time.monotonic() < deadline:
        await asyncio.sleep(pause)
    return are_running


def _logging_failure(finish: Callable[[], None]) -> None:
    try:
        finish()
    except Exception:
        log.exception("cannot note what a call changed")
