"""Replies by the hash of all that was judged. The judged text itself is never kept."""

from cachetools import LRUCache

from jevtui.judge.questions import Reply
from jevtui.ledger.store import Ledger

REPLIES_IN_MEMORY = 2048


class ReplyCache:
    """Recent replies in memory, in front of the ledger's if there is a ledger."""

    def __init__(self, ledger: Ledger | None = None) -> None:
        self._ledger = ledger
        self._recent = LRUCache[str, Reply](REPLIES_IN_MEMORY)

    async def get(self, key: str) -> Reply | None:
        reply = self._recent.get(key)
        if reply is None and self._ledger and (stored := await self._ledger.stored_reply(key)):
            reply = Reply.model_validate_json(stored)
        if reply is not None:
            self._recent[key] = reply
            if self._ledger:
                self._ledger.count_hit(key)
        return reply

    def put(self, key: str, reply: Reply) -> None:
        self._recent[key] = reply
        if self._ledger:
            self._ledger.store_reply(key, reply.model_dump_json())

    def evict(self, key_prefix: str) -> None:
        for key in [key for key in self._recent if key.startswith(key_prefix)]:
            del self._recent[key]
        if self._ledger:
            self._ledger.evict(key_prefix)
