"""What a feature does, as a row for the ledger."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from jevtui.projects import project_of
from jevtui.protocol.messages import Decider, Origin, Verdict
from jevtui.secrets.values import scrub_data, scrub_json
from jevtui.text import elide

MAX_STORED_CHARACTERS = 4000


def storable(text: str, limit: int = MAX_STORED_CHARACTERS) -> str:
    # Scrubbed before it is cut: half of a secret would no longer be recognised.
    return elide(scrub_data(text), limit)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_verdict_id() -> str:
    return os.urandom(4).hex()


@dataclass
class Activity:
    """Timed from when it is made. It leaves no trace unless it is recorded."""

    save: Callable[[Verdict], None]
    feature: str
    origin: Origin
    action: str
    subject: str
    started: float = field(default_factory=time.perf_counter)

    def record(
        self,
        outcome: str,
        reason: str,
        by: Decider,
        facts: Mapping[str, JsonValue] | None = None,
        *,
        stopped: bool = False,
    ) -> Verdict:
        verdict = Verdict(
            id=new_verdict_id(),
            time=now_ms(),
            feature=self.feature,
            project=project_of(self.origin.workspace),
            session=self.origin.session,
            call=self.origin.call,
            action=self.action,
            subject=storable(self.subject),
            slice=self.action,
            effect="deny" if stopped else "allow",
            by=by,
            reason=storable(reason),
            ms=round((time.perf_counter() - self.started) * 1000, 3),
            outcome=outcome,
            facts={name: scrub_json(fact, scrub_data) for name, fact in (facts or {}).items()},
        )
        self.save(verdict)
        return verdict

    def record_failure(self, cause: object) -> Verdict:
        return self.record("failed", str(cause), "fail")
