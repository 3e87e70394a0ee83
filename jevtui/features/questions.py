"""The agent's multiple-choice questions, answered from the dashboard or by the judge."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from jevtui.errors import JevtuiError
from jevtui.features.feature import Feature, Services
from jevtui.features.inbox import Entry
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import JudgeError
from jevtui.judge.questions import Choice, ChoiceAnswer, Noul, Question
from jevtui.processes import require_person
from jevtui.protocol.guards import Choices, Named, Questionnaire
from jevtui.protocol.messages import Decider, Empty
from jevtui.protocol.methods import Caller, Method
from jevtui.secrets.values import scrub_data, scrub_json
from jevtui.text import elide

MAX_TASK_CHARACTERS = 4000

Chosen = list[list[int]]


class _Open(Entry):
    card: Questionnaire

    def __init__(self, card: Questionnaire, owner: Caller) -> None:
        self.card, self.owner = card, owner
        self.answered: asyncio.Future[Chosen | None] = asyncio.Future()

    @property
    def is_waiting(self) -> bool:
        return not self.answered.done()

    def withdraw(self, by: Decider = "host", note: str = "") -> None:
        if self.is_waiting:
            self.answered.set_result(None)


class AgentQuestions(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # Those in the inbox, and those that the judge is still looking at.
        self._open: dict[str, _Open] = {}

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "question.ask": Method(Questionnaire, self._ask),
            "question.withdraw": Method(Named, self._withdraw),
            "question.pending": Method(Empty, self._pending),
            "question.answer": Method(Choices, self._answer),
        }

    async def _ask(self, caller: Caller, asked: Questionnaire) -> Chosen | None:
        """None if it is answered in the host itself."""
        subject = "\n".join(query.text for query in asked.queries)
        activity = self.services.begin("watchers", asked, "question", subject)
        options = self.services.project(asked.workspace).watchers
        asked.task = asked.task or self.services.sessions.of(asked).task
        shown = Questionnaire.model_validate(scrub_json(asked.model_dump(mode="json"), scrub_data))
        if asked.id in self._open or caller.is_closed:
            return None
        self._open[asked.id] = entry = _Open(shown, caller)
        by: Decider = "person"
        chosen = None
        try:
            if options.questions.judge:
                with suppress(JudgeError):
                    by, chosen = await self._judge(caller, shown, options.questions.threshold)
            if (
                entry.is_waiting
                and not (chosen or caller.is_closed)
                and options.questions.dashboard
            ):
                self.services.inbox.show(entry)
            if entry in self.services.inbox or not entry.is_waiting:
                by, chosen = "person", await entry.answered
        finally:
            del self._open[asked.id]
            self.services.inbox.close(entry)
        if chosen:
            activity.record("answered", f"Answered: {_labels(shown, chosen)}", by)
        return chosen

    async def _judge(
        self, caller: Caller, asked: Questionnaire, threshold: float
    ) -> tuple[Decider, Chosen | None]:
        questions: dict[str, Question] = {}
        for number, query in enumerate(asked.queries):
            options = {option.label: option.description or None for option in query.options}
            if query.multiple or len(options) != len(query.options) or len(options) < 2:
                return "person", None
            wording = {"question": query.text, "ask": "Which answer to `question` fits `task`?"}
            questions[f"pick{number}"] = Choice(instructions=dict(wording), criteria=dict(options))
            # A choice always picks something, whether or not the task settles it.
            questions[f"settled{number}"] = Noul(
                instructions={"question": query.text, "ask": "Does `task` settle `question`?"},
                criteria={"false": "It takes the user's own preference, knowledge or consent"},
            )
        inquiry = Inquiry({"task": elide(asked.task, MAX_TASK_CHARACTERS)}, Questions(questions), 8)
        reply = await self.services.judges.ask(inquiry, asked, caller)
        chosen = []
        for number, query in enumerate(asked.queries):
            pick = reply.answers[f"pick{number}"]
            assert isinstance(pick, ChoiceAnswer)
            sureness = min(pick.probabilities[pick.choice], reply.yes(f"settled{number}"))
            if sureness < threshold:
                return "person", None
            chosen.append([[option.label for option in query.options].index(pick.choice)])
        return reply.by, chosen

    async def _withdraw(self, caller: Caller, named: Named) -> None:
        each = self._open.get(named.id)
        if each and each.owner is caller:
            each.withdraw()

    async def _pending(self, caller: Caller, _: Empty) -> list[Questionnaire]:
        return [each.card for each in self.services.inbox.entries(_Open)]

    async def _answer(self, caller: Caller, choices: Choices) -> None:
        require_person(caller.pid)
        each = self._open.get(choices.id)
        if not each or not each.is_waiting:
            raise JevtuiError("That question has been answered already.")
        queries = each.card.queries
        if len(choices.chosen) != len(queries) or not all(
            (len(places) == 1 or (places and query.multiple))
            and all(0 <= place < len(query.options) for place in places)
            for query, places in zip(queries, choices.chosen, strict=True)
        ):
            raise JevtuiError("Each question needs one of its own options.")
        each.answered.set_result(choices.chosen)


def _labels(asked: Questionnaire, chosen: Chosen) -> str:
    return "; ".join(
        ", ".join(query.options[place].label for place in places)
        for query, places in zip(asked.queries, chosen, strict=True)
    )
