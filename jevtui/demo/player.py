"""Stands in for OpenCode and its plugin: asks the engine about each step, and stores it."""

import asyncio
import random
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

from jevtui.client.link import Link
from jevtui.demo.samples import Row, Sample, Step
from jevtui.demo.store import Message, Store, called, exited, replied, said, switched
from jevtui.features.activity import now_ms
from jevtui.ledger.reading import DAY_MS
from jevtui.protocol.guards import Query, Questionnaire, ToolResult
from jevtui.protocol.messages import Answer, ApprovalRequest, Origin, Verdict

HISTORY_ROUNDS = 12
_DAYS_BETWEEN_ROUNDS = 2


class Player:
    def __init__(self, store: Store, home: Path) -> None:
        self._store, self._home = store, home
        self._answers: defaultdict[str, asyncio.Future[Any]] = defaultdict(asyncio.Future)
        self._held: asyncio.Queue[None] = asyncio.Queue()
        # How far back each session of the history is to be dated, in milliseconds.
        self.ages: dict[str, int] = {}
        self.rows: list[Verdict] = []

    async def connect(self, socket: Path) -> None:
        self.link = await Link.open(socket, self._hear)

    def _hear(self, method: str, params: Any) -> None:
        if method == "approval.answered":
            self._answers[params["id"]].set_result(params)
        elif method == "notice" and params["title"].startswith("Held"):
            self._held.put_nowait(None)

    async def play_history(self, samples: dict[str, Sample]) -> None:
        """Each sample again and again, over some weeks, with its steps thinned out by `times`."""
        chance = random.Random(1)
        for round_ in reversed(range(HISTORY_ROUNDS)):
            age = round_ * _DAYS_BETWEEN_ROUNDS * DAY_MS + chance.randrange(
                DAY_MS // 24, DAY_MS // 2
            )
            for name, sample in samples.items():
                steps = [
                    s
                    for s in sample.steps
                    if not round_ or chance.random() < s.times / HISTORY_ROUNDS
                ]
                if sample.live or not steps:
                    continue
                suffix = f", part {HISTORY_ROUNDS - round_}"
                update = {
                    "title": sample.title + suffix,
                    # Two rounds share a task, so that the second is answered from the cache.
                    "task": f"{sample.task} (ticket {round_ * 2 // 3 + 100})",
                    "parent": sample.parent and f"{sample.parent}-{round_}",
                    "steps": steps,
                }
                await self.play(f"{name}-{round_}", sample.model_copy(update=update), age=age)

    async def play(self, session: str, sample: Sample, *, age: int = 0, pause: float = 0) -> None:
        self.ages[session] = age
        origin = Origin(workspace=str(self._home / sample.project), session=session)
        self._store.begin(
            session, sample.title, self._home / sample.project, now_ms() - age, sample.parent
        )
        self._add(session, said(sample.task))
        for number, step in enumerate(sample.steps):
            await asyncio.sleep(pause)
            if step.row:
                await self._make_up(step.row, origin)
            elif step.question:
                await self._ask(step.question, sample, origin)
            elif step.resource:
                await self._call(step, sample, origin.model_copy(update={"call": f"call-{number}"}))
            else:
                self._add(session, switched(step.model) if step.model else replied(step.say))
        self._store.finish(session)

    def _add(self, session: str, message: Message, replacing: int = 0, began: int = 0) -> None:
        time = (began or now_ms()) - self.ages[session]
        self._store.add(session, message, replacing=replacing, time=time)

    async def _make_up(self, row: Row, origin: Origin) -> None:
        fields = row.model_dump() | {"reason": f"{row.reason} (Made up for the demo.)"}
        place = {"project": origin.workspace, "session": origin.session, "call": ""}
        names = {"id": f"{len(self.rows):08x}", "action": row.feature, "slice": row.feature}
        result = {"time": now_ms(), "effect": "allow", "by": "judge", "ms": 0}
        self.rows.append(Verdict.model_validate(fields | place | names | result))
        # A row is placed among the messages by its millisecond.
        await asyncio.sleep(0.002)

    async def _ask(self, query: Query, sample: Sample, origin: Origin) -> None:
        asked = Questionnaire(
            **origin.model_dump(), id=origin.session, task=sample.task, queries=[query]
        )
        [places] = await self.link.call("question.ask", asked)
        labels = ", ".join(query.options[place].label for place in places)
        self._add(origin.session, replied(f"You chose: {labels}."))

    async def _call(self, step: Step, sample: Sample, origin: Origin) -> None:
        given = {{"shell": "command", "webfetch": "url"}.get(step.tool, "path"): step.resource}
        began = now_ms()
        self._add(origin.session, called(step.tool, "running", origin.call, **given), began=began)
        request = ApprovalRequest(
            **origin.model_dump(),
            action=step.tool,
            resources=[step.resource],
            detail=step.diff,
            task=sample.task,
            host_effect="allow" if step.escalated else "ask",
        )
        runs, message, exposure = await self._decide(request, None if sample.live else step)
        status, output = ("completed", step.output) if runs else ("error", message)
        if runs and step.writes:
            Path(origin.workspace, step.resource).write_text(step.writes)
        if runs and step.removes:
            shutil.rmtree(Path(origin.workspace, step.removes), ignore_errors=True)
        if runs and (exposure or step.writes or step.removes or step.tool == "webfetch"):
            page = ToolResult(
                **origin.model_dump(),
                tool=step.tool,
                source=step.resource,
                texts=[output],
                exposure=exposure,
                exit_code=step.exit if step.tool == "shell" else None,
            )
            output = "\n".join(await self.link.call("result.guard", page) or [output])
        done = called(step.tool, status, origin.call, output, **given)
        if runs and step.exit:
            done = exited(step.resource, step.exit, origin.call, output)
        self._add(origin.session, done, replacing=1, began=began)

    async def _decide(
        self, request: ApprovalRequest, scripted: Step | None
    ) -> tuple[bool, str, Any]:
        """In the history the sample answers for the person; a live session waits for them."""
        asking = asyncio.create_task(self.link.call("approval.request", request))
        if scripted:
            held = asyncio.create_task(self._held.get())
            await asyncio.wait([asking, held], return_when=asyncio.FIRST_COMPLETED)
            held.cancel()
            for card in await self.link.call("approval.pending"):
                answer = Answer(
                    id=card["verdict"]["id"], choice="approve" if scripted.approved else "deny"
                )
                await self.link.call("approval.answer", answer)
        decision = await asking
        if decision["effect"] != "ask":
            return decision["effect"] == "allow", decision["message"], decision["exposure"]
        answered = await self._answers[decision["id"]]
        return answered["approved"], answered["message"], answered["exposure"]
