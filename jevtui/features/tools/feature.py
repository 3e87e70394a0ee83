"""`jev_decide`, `jev_judge_many` and `jev_classify_command`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue
from pydantic_core import to_json

from jevtui.features.approvals import escalation
from jevtui.features.approvals.judge_inquiry import was_sent_whole
from jevtui.features.feature import Feature, Tool
from jevtui.features.tools.many import BATCH_QUESTIONS, ManyArguments, judge_many
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.questions import Question, Reply
from jevtui.protocol.messages import ApprovalRequest, Origin
from jevtui.protocol.methods import Caller
from jevtui.secrets.values import scrub_data, scrub_json
from jevtui.settings.models import Project

# About the service's 32,000 tokens.
MAX_REQUEST_BYTES = 120_000

Report = tuple[dict[str, JsonValue], Reply]

_KINDS = (
    "A question's type is `noul` (the probability of yes), `choice` (criteria: 2 to 255 named "
    "options) or `score` (criteria: 2 to 10 levels, lowest first)."
)
_DECIDE = (
    "Ask Jev, a fast classifier, typed questions about a state: to verify a claim against "
    "evidence, rank, classify, or pick from a fixed list. It sees only the state, and writes no "
    f"text. {_KINDS} Ask one thing in each, and name the state's fields in backticks. Take 0.7 "
    "and up as yes, 0.3 and down as no. Skip it for arithmetic and for what a tool can look up."
)
_JUDGE_MANY = (
    "Ask Jev one question about each of many items at once, to triage, filter or rank them. "
    f"{_KINDS} Returns each answer (scores from 0 to 1), which are unsure, and the weighted total."
)
_CLASSIFY = (
    "Learn what jevtui would do with a shell command, and how risky Jev finds it. Runs nothing."
)


class DecideArguments(BaseModel):
    state: str | dict[str, Any] | list[Any] = Field(description="All that the judge needs to know.")
    questions: dict[str, Annotated[Question, Field(discriminator="type")]] = Field(
        min_length=1, max_length=BATCH_QUESTIONS, description="By a name of your choice."
    )
    summary: str = Field(default="", description="A line that says what is judged.")


class ClassifyArguments(BaseModel):
    command: str = Field(min_length=1)

    @property
    def summary(self) -> str:
        return self.command


class Tools(Feature):
    def tools(self, project: Project) -> Sequence[Tool]:
        if not (project.tools.enabled and self.services.judges.is_set_up):
            return ()
        return [
            self._recorded("jev_decide", _DECIDE, DecideArguments, self._decide),
            self._recorded("jev_judge_many", _JUDGE_MANY, ManyArguments, self._judge_many),
            self._recorded("jev_classify_command", _CLASSIFY, ClassifyArguments, self._classify),
        ]

    def _recorded(
        self,
        name: str,
        description: str,
        arguments: type[BaseModel],
        judge: Callable[[Caller, Origin, Any], Awaitable[Report]],
    ) -> Tool:
        async def run(caller: Caller, origin: Origin, given: Any) -> str:
            activity = self.services.begin("tools", origin, name, given.summary or name)
            try:
                report, reply = await judge(caller, origin, given)
            except JudgeError as error:
                activity.record_failure(error)
                raise
            text = to_json(report | {"model": reply.model}).decode()
            activity.record("answered", text, reply.by)
            return text

        return Tool(name, description, arguments, run)

    async def _decide(self, caller: Caller, origin: Origin, given: DecideArguments) -> Report:
        if (size := len(to_json(given))) > MAX_REQUEST_BYTES:
            advice = f"{size:,} bytes, over {MAX_REQUEST_BYTES:,}: trim the state, or split it"
            raise JudgeError(Fault.TOO_LARGE, advice)
        state = scrub_json(given.state, scrub_data)
        inquiry = Inquiry(state, Questions(given.questions), is_bulk=True)
        reply = await self.services.judges.ask(inquiry, origin, caller)
        return reply.model_dump(include={"answers"}), reply

    async def _judge_many(self, caller: Caller, origin: Origin, given: ManyArguments) -> Report:
        return await judge_many(self.services.judges, given, origin, caller)

    async def _classify(self, caller: Caller, origin: Origin, given: ClassifyArguments) -> Report:
        request = ApprovalRequest(
            workspace=origin.workspace, action="shell", resources=[given.command], host_effect="ask"
        )
        planner = self.services.planner
        facts, plan = await planner.plan(await planner.gather(request), may_judge=False)
        inquiry = escalation.inquiry_for(facts, plan.contexts)
        reply = await self.services.judges.ask(inquiry, origin, caller)
        report: dict[str, JsonValue] = {
            "jevtui": "undecided" if plan.needs else plan.effect,
            "reason": plan.reason,
        }
        if not was_sent_whole(facts, reply):
            return report | {"unjudged": "It is too long for the judge to see whole."}, reply
        report["category"] = escalation.category_of(reply)
        return report | dict(escalation.scores_of(reply)), reply
