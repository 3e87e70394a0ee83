"""Adds the evidence to a card after it has opened, so that gathering never delays one."""

import asyncio
import logging

from jevtui.engine.waiting import WaitingRequest
from jevtui.features.approvals.card_details.gathering import gather_evidence
from jevtui.features.inbox import Entry, Inbox
from jevtui.saving.threads import in_thread

# A flood of cards must leave the processor to the requests that need no person.
_AT_ONCE = 4


class CardEvidence:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()

    def start_gathering(self, entry: Entry) -> None:
        if isinstance(entry, WaitingRequest) and entry.call.request.action == "shell":
            task = asyncio.create_task(self._gather(entry))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _gather(self, waiting: WaitingRequest) -> None:
        async with self._turns:
            if waiting not in self._inbox:
                return
            try:
                evidence = await in_thread(gather_evidence, waiting.call.facts)
            except Exception:
                logging.getLogger(__name__).exception("A card's evidence could not be gathered")
                return
        # Showing a card that has closed meanwhile would open it again.
        if evidence and waiting in self._inbox:
            waiting.card.evidence = evidence
            self._inbox.show(waiting)
