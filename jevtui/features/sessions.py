"""What the engine remembers of each session, with its subagents. It outlives a restart."""

import hashlib
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from jevtui.features.activity import now_ms
from jevtui.protocol.messages import ApprovalRequest, Exposure, Origin
from jevtui.settings.models import ProjectRule

log = logging.getLogger(__name__)

MAX_SESSIONS = 2000
# How long a hold that timed out can be granted, and how long the grant then lasts.
GRANT_SECONDS = 3600
_UNREADABLE = "jevtui cannot read what it knew of this session"


class _Record(BaseModel):
    format: Literal[1] = 1


class Session(_Record):
    """One that the person types in. Its subagents share it."""

    task: str = ""
    # When the task was given. What the agent starts for it is younger than this.
    prompted_at: int = 0
    # Why it may hold injected instructions. The person's next prompt lifts it.
    suspicion: str = ""
    # The OpenCode process in which a person was seen to answer an ask. A session can be taken up
    # again under `--auto`, so what was seen in one process says nothing of the next.
    answered_in: int | None = None
    # From "always", for this session.
    rules: list[ProjectRule] = []
    # Notes for the agent that wait until an OpenCode has the session open.
    untold: list[str] = []


class Grant(BaseModel):
    """The person's leave for one more try of a hold that timed out."""

    until: int
    exposure: Exposure | None


class _Grants(_Record):
    by_request: dict[str, Grant] = {}


_Stored = TypeVar("_Stored", bound=_Record)


class Sessions:
    """Each session is a file of its own, so that damage to one costs no other."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: LRUCache[str, Session] = LRUCache(MAX_SESSIONS)
        self._grants = self._read("grants", _Grants) or _Grants()

    def of(self, origin: Origin) -> Session:
        """Call `save` after changing it."""
        if (session := self._known.get(origin.tree)) is None:
            session = self._read(_digest(origin.tree), Session) or Session(suspicion=_UNREADABLE)
            self._known[origin.tree] = session
        return session

    def save(self, origin: Origin) -> None:
        self._write(_digest(origin.tree), self.of(origin))

    def take_grant(self, request: ApprovalRequest) -> Grant | None:
        if not self._grants.by_request:
            return None
        grant = self._grants.by_request.get(identity_of(request))
        if grant:
            self.set_grant(request, None)
        return grant if grant and grant.until > now_ms() else None

    def set_grant(self, request: ApprovalRequest, grant: Grant | None) -> None:
        grants = self._grants.by_request | {identity_of(request): grant}
        self._grants.by_request = {key: g for key, g in grants.items() if g and g.until > now_ms()}
        self._write("grants", self._grants)

    def prune(self, keep_days: int) -> None:
        for path in self._folder.glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - keep_days * 86_400:
                    path.unlink()

    def _read(self, name: str, kind: type[_Stored]) -> _Stored | None:
        """A new record if there is no file, and None if there is one that cannot be read."""
        try:
            return kind.model_validate_json((self._folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            return kind()
        except (OSError, ValidationError) as error:
            log.error("cannot read %s.json in %s: %s", name, self._folder, error)
            return None

    def _write(self, name: str, record: _Record) -> None:
        path, draft = self._folder / f"{name}.json", self._folder / "draft"
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            draft.write_text(record.model_dump_json(), encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            log.error("cannot write %s: %s", path, error)
            # The next engine must not believe the older record. An empty file needs no room.
            with suppress(OSError):
                path.write_bytes(b"")


def identity_of(request: ApprovalRequest) -> str:
    """The same for another try of the same request, in any session."""
    named = request.workspace, request.workdir, request.action, request.subject, request.detail
    return _digest(repr(named))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
