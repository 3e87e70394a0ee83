"""Opt-in alerts: a prompt that needs a human, a serious error, a security-sensitive edit."""

import asyncio
from typing import NamedTuple

from jevtui.features.activity import storable
from jevtui.features.call import Outcome
from jevtui.features.feature import Feature, Services
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Answer, Choice, Noul, NoulAnswer, Question
from jevtui.protocol.guards import Happening
from jevtui.protocol.messages import Notice, Origin
from jevtui.protocol.methods import Caller
from jevtui.text import elide, one_line

MAX_CHARACTERS = 6000
JUDGE_SECONDS = 15


class _Watch(NamedTuple):
    setting: str
    title: str
    question: Question
    # The options of a choice that count towards the threshold.
    alarming: tuple[str, ...] = ()

    def score(self, answer: Answer) -> float:
        if isinstance(answer, NoulAnswer):
            return answer.noul
        return round(sum(answer.probabilities[name] for name in self.alarming), 6)


_WATCHES = {
    "prompt": _Watch(
        "needs_human",
        "This may need a human",
        Choice(
            instructions="Who can deal with the request in `text`?",
            criteria={
                "needs_model": "A coding agent, with some reasoning",
                "code_only": "A script: it is mechanical",
                "needs_human": "Only a person: it takes their authority, access or decision",
            },
        ),
        ("needs_human",),
    ),
    "error": _Watch(
        "error_severity",
        "This error will not pass by itself",
        Choice(
            instructions="How serious is the error in `text`?",
            criteria={
                "transient": "Trying again will cure it",
                "real_bug": "Code or settings must be mended",
                "fatal": "The session cannot go on",
            },
        ),
        ("real_bug", "fatal"),
    ),
    "edit": _Watch(
        "sensitive_edit",
        "Review this edit",
        Noul(
            instructions="Is a file named in `text` sensitive for security?",
            criteria={
                "true": "It deals with authentication, permissions, cryptography, credentials or "
                "deployment",
                "false": "It is ordinary code, a test or documentation",
            },
        ),
    ),
}


class Watchers(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._watching: set[asyncio.Task[None]] = set()

    async def after(self, outcome: Outcome) -> None:
        result = outcome.result
        edits = [call.request.subject for call in outcome.calls if call.request.action == "edit"]
        if edits and not result.failed:
            origin = result.model_dump(include=set(Origin.model_fields))
            edit = Happening(**origin, kind="edit", text="\n".join(edits))
            # The result does not wait for the judge.
            task = asyncio.create_task(self.happened(outcome.caller, edit))
            self._watching.add(task)
            task.add_done_callback(self._watching.discard)

    async def happened(self, caller: Caller, happening: Happening) -> None:
        watch = _WATCHES[happening.kind]
        options = getattr(self.services.project(happening.workspace).watchers, watch.setting)
        if not options.enabled:
            return
        text = storable(happening.text, MAX_CHARACTERS)
        activity = self.services.begin("watchers", happening, happening.kind, text)
        questions = Questions({watch.setting: watch.question})
        inquiry = Inquiry({"text": text}, questions, JUDGE_SECONDS, is_bulk=True)
        try:
            reply = await self.services.judges.ask(inquiry, happening, caller)
        except JudgeError as error:
            activity.record_failure(error)
            return
        score = watch.score(reply.answers[watch.setting])
        figures = f"{score:.2f}, alerts from {options.threshold:.2f}"
        outcome, finding = "quiet", "Nothing to report"
        if score >= options.threshold:
            outcome, finding = "alert", watch.title
            message = f"{elide(one_line(text), 160)} ({score:.2f})"
            notice = Notice(title=watch.title, message=message, session=happening.session)
            caller.notify("notice", notice)
            self.services.publish("notice", notice)
        activity.record(outcome, f"{finding} ({figures}).", reply.by, {watch.setting: score})
