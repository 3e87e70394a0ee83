"""Opt-in alerts: a prompt that needs a human, a serious error, a security-sensitive edit."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from jevtui.features.feature import Feature
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Choice, Noul, NoulAnswer, Question
from jevtui.protocol.guards import Happening
from jevtui.protocol.messages import Decider, Notice
from jevtui.protocol.methods import Caller, Method
from jevtui.secrets.values import scrub
from jevtui.text import elide, one_line

MAX_CHARACTERS = 6000


class _Watch(NamedTuple):
    setting: str
    title: str
    question: Question
    # The options of a choice that count towards the threshold.
    alarming: tuple[str, ...] = ()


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
    @property
    def methods(self) -> Mapping[str, Method]:
        return {"session.happened": Method(Happening, self._watch)}

    async def _watch(self, caller: Caller, happening: Happening) -> None:
        started, watch = time.perf_counter(), _WATCHES[happening.kind]
        options = getattr(self.services.project(happening.workspace).watchers, watch.setting)
        if not options.enabled:
            return
        text = elide(scrub(happening.text), MAX_CHARACTERS)
        by: Decider = "fail"
        facts: dict[str, float] = {}
        try:
            inquiry = Inquiry(
                {"text": text}, Questions({watch.setting: watch.question}), 15, is_bulk=True
            )
            judged = await self.services.judges.ask(inquiry, happening, caller)
        except JudgeError as error:
            outcome, reason = "failed", str(error)
        else:
            answer, by = judged.reply.answers[watch.setting], judged.by
            if isinstance(answer, NoulAnswer):
                score = answer.noul
            else:
                score = round(sum(answer.probabilities[name] for name in watch.alarming), 6)
            facts[watch.setting] = score
            figures = f"{score:.2f}, alerts from {options.threshold:.2f}"
            if score >= options.threshold:
                outcome, reason = "alert", f"{watch.title} ({figures})."
                message = f"{elide(one_line(text), 160)} ({score:.2f})"
                notice = Notice(title=watch.title, message=message, session=happening.session)
                caller.notify("notice", notice)
                self.services.publish("notice", notice)
            else:
                outcome, reason = "quiet", f"Nothing to report ({figures})."
        self.services.record(
            "watchers",
            happening,
            action=happening.kind,
            subject=text,
            outcome=outcome,
            reason=reason,
            by=by,
            started=started,
            facts=facts,
        )
