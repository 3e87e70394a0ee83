"""Judges whether the agent finished its task, and notices when it goes round in circles."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache
from pydantic import JsonValue

from jevtui.errors import JevtuiError
from jevtui.features.feature import Command, Feature, Services
from jevtui.features.scrub.revealed import for_judge
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Noul
from jevtui.protocol.guards import Row
from jevtui.protocol.messages import Origin, Post, Verdict
from jevtui.protocol.methods import Caller
from jevtui.settings.models import Project
from jevtui.text import elide

TAIL_ROWS, ROW_CHARACTERS, TASK_CHARACTERS = 20, 1000, 4000
# A loop is one to three rows, over and over.
REPEATS, LONGEST_CYCLE = 3, 3
MAX_SESSIONS = 2000
TRANSCRIPT_SECONDS, JUDGE_SECONDS = 10, 15
SURELY_DONE = 0.7

_QUESTIONS = Questions(
    {
        "done": Noul(
            instructions="Does `latest` show that the agent has completed `task`?",
            criteria={
                "true": "All that `task` asks is done or answered, or the agent rightly waits for "
                "the user",
                "false": "The agent stopped early, left a part undone, or ended on an error",
            },
        )
    }
)


@dataclass
class _Session:
    judged_tail: int = 0
    # The prompt that has had its one notice.
    noticed_prompt: str = ""
    is_checking: bool = False


class DoneCheck(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._sessions: LRUCache[str, _Session] = LRUCache(MAX_SESSIONS)

    def commands(self, project: Project) -> Sequence[Command]:
        command = Command("jev-done-check", "Judge whether the task is done", self._as_command)
        return [command] if self.services.judges.is_set_up else ()

    async def _as_command(self, caller: Caller, origin: Origin, _: str) -> str:
        rows = await _transcript(caller, origin)
        if not rows:
            raise JevtuiError("This session has no task to check yet.")
        return (await self._check(caller, origin, rows)).reason

    async def idle(self, caller: Caller, origin: Origin) -> None:
        if not self.services.project(origin.workspace).done_check.auto:
            return
        session = self._sessions.setdefault(origin.session, _Session())
        if session.is_checking:
            return
        session.is_checking = True
        try:
            rows = await _transcript(caller, origin)
            tail = hash(tuple((row.id, row.text) for row in rows))
            if not rows or tail == session.judged_tail or rows[0].id == session.noticed_prompt:
                return
            session.judged_tail = tail
            verdict = await self._check(caller, origin, rows)
            if verdict.outcome not in ("unfinished", "loop"):
                return
            # A prompt that came meanwhile would be answered with a notice about the last one.
            if await _transcript(caller, origin) == rows:
                session.noticed_prompt = rows[0].id
                post = Post(session=origin.session, text=f"[jev-done-check] {verdict.reason}")
                caller.notify("session.post", post)
        finally:
            session.is_checking = False

    async def _check(self, caller: Caller, origin: Origin, rows: list[Row]) -> Verdict:
        task, *latest = rows
        activity = self.services.begin("done-check", origin, "done-check", task.text)
        if is_looping(latest):
            advice = "Interrupt it, or give it a new instruction."
            return activity.record("loop", f"The session is repeating itself. {advice}", "local")
        try:
            reply = await self.services.judges.ask(_inquiry(task, latest), origin, caller)
        except JudgeError as error:
            return activity.record_failure(f"It could not be checked. {error}")
        done = reply.yes("done")
        return activity.record(*self._word(origin, done), reply.by, {"done": done})

    def _word(self, origin: Origin, done: float) -> tuple[str, str]:
        if done <= self.services.project(origin.workspace).done_check.notify_below:
            advice = "Continue with the remaining work, or list it."
            return "unfinished", f"The task looks unfinished (done {done:.2f}). {advice}"
        if done < SURELY_DONE:
            return "unclear", f"The judge cannot tell whether the task is done ({done:.2f})."
        return "done", f"The task looks done ({done:.2f})."


def _inquiry(task: Row, latest: list[Row]) -> Inquiry:
    state: JsonValue = {
        "task": elide(for_judge(task.text), TASK_CHARACTERS),
        "latest": [
            f"{row.role}: {elide(for_judge(row.text), ROW_CHARACTERS, ROW_CHARACTERS // 2)}"
            for row in latest
        ],
    }
    return Inquiry(state, _QUESTIONS, JUDGE_SECONDS)


async def _transcript(caller: Caller, origin: Origin) -> list[Row]:
    """The person's latest prompt and the end of what followed it; nothing if there is no prompt."""
    asking = caller.call("session.turn", {"session": origin.session, "rows": TAIL_ROWS})
    try:
        given = await asyncio.wait_for(asking, TRANSCRIPT_SECONDS)
    except TimeoutError as error:
        raise JevtuiError("OpenCode did not hand over the session in time.") from error
    return [Row.model_validate(row) for row in given]


def is_looping(rows: Sequence[Row]) -> bool:
    """Whether the turn ends in a loop, the agent's last word aside."""
    texts = [(row.role, row.text.split()) for row in rows]
    return any(
        len(tail) >= size * REPEATS and tail[-size * REPEATS :] == tail[-size:] * REPEATS
        for tail in (texts, texts[:-1])
        for size in range(1, LONGEST_CYCLE + 1)
    )
