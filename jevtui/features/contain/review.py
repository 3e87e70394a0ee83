"""The card on which the person applies or drops a contained command's changes."""

import asyncio
import os

from jevtui.errors import JevtuiError
from jevtui.features.activity import new_verdict_id, now_ms, storable
from jevtui.features.approvals.places import Places
from jevtui.features.contain.diffs import diff_of
from jevtui.features.contain.weighing import Weight
from jevtui.features.feature import Services
from jevtui.features.inbox import Answerable
from jevtui.projects import project_of
from jevtui.protocol.contain import ChangedFile, Review
from jevtui.protocol.messages import Answer, ApprovalRequest, Decider, Ending, Verdict
from jevtui.protocol.methods import Caller
from jevtui.sandbox.changes import Change
from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import scrub
from jevtui.settings.models import HoldTimeout
from jevtui.text import counted

MAX_FILES_LISTED = 200
_DIFFS_SHOWN = 5


class WaitingReview(Answerable):
    card: Review

    def __init__(self, card: Review, owner: Caller, tree: str, services: Services) -> None:
        self.card, self.owner, self.tree, self._services = card, owner, tree, services
        self.ended: asyncio.Future[Verdict] = asyncio.Future()

    @property
    def timeout(self) -> HoldTimeout:
        return self._services.project(self.card.verdict.project).approvals.hold_timeout

    def answer(self, answer: Answer) -> Verdict:
        if answer.choice not in ("approve", "deny"):
            raise JevtuiError("These changes can only be applied or dropped.")
        ending: Ending = "approved" if answer.choice == "approve" else "denied"
        return self._end(ending, "person", storable(answer.reason))

    def withdraw(self, by: Decider, note: str) -> None:
        self._end("withdrawn", by, note)

    def time_out(self) -> None:
        self._end("timeout", "gate", "")

    def _end(self, ending: Ending, by: Decider, note: str) -> Verdict:
        is_applied = ending == "approved"
        verdict = self.card.verdict.model_copy(
            update={
                "effect": "allow" if is_applied else "deny",
                "outcome": "applied" if is_applied else "dropped",
                "by": by,
                "waited_as": "hold",
                "raised_by": "gate",
                "ending": ending,
                "ended": now_ms(),
                "note": note,
            }
        )
        self._services.inbox.close(self)
        self._services.save(verdict)
        if not self.ended.done():
            self.ended.set_result(verdict)
        return verdict


def review_of(weight: Weight, command: ApprovalRequest, places: Places) -> Review:
    concerns = weight.concerns
    changes = [c for c in weight.notable if not c.is_folder or c.path in concerns]
    changes.sort(key=lambda change: change.path not in concerns)
    listed, unlisted = changes[:MAX_FILES_LISTED], changes[MAX_FILES_LISTED:]
    written = [c for c in listed if c.path in concerns and c.source and not c.is_folder]
    diffs = [_diff(change, places) for change in written[:_DIFFS_SHOWN]]
    if undiffed := written[_DIFFS_SHOWN:]:
        diffs.append(f"@@ The text of {counted(len(undiffed), 'more file')} is not shown\n")
    verdict = Verdict(
        id=new_verdict_id(),
        time=now_ms(),
        feature="contain",
        project=project_of(command.workspace),
        session=command.session,
        call=command.call,
        action="changes",
        subject=storable(command.subject),
        slice="changes",
        effect="hold",
        by="gate",
        reason=storable(" ".join(list(dict.fromkeys(weight.reasons))[:3])),
        ms=0,
    )
    return Review(
        verdict=verdict,
        text=scrub(command.subject),
        workdir=scrub(_readable(places.workspace if places.workspace != verdict.project else "")),
        task=command.task,
        loses=scrub(_readable("; ".join(weight.loses[:3]))),
        detail="".join(diffs),
        files=tuple(
            ChangedFile(
                action=change.action.value,
                path=name_of(change.path, places),
                concern=scrub(_readable(concerns.get(change.path, ""))),
            )
            for change in listed
        ),
        unlisted=len(unlisted),
        unlisted_concerns=sum(change.path in concerns for change in unlisted),
    )


def name_of(path: str, places: Places) -> str:
    """From where OpenCode started, as the agent and the card's reason name it."""
    return scrub(_readable(places.locate(path, follow_last=False).name))


def _readable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(text).decode(errors="replace")


def _diff(change: Change, places: Places) -> str:
    name = name_of(change.path, places)
    if os.path.islink(change.source):
        return scrub(_readable(f"@@ {name}: a link to {os.readlink(change.source)}\n"))
    if is_secret_path(change.path) or (diff := diff_of(change)) is None:
        return f"@@ {name}: its text is not shown\n"
    return scrub(f"@@ {name}\n{diff}\n")
