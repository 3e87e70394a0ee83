"""The opt-in judging of what the host allows, which can only make it stricter."""

from dataclasses import replace
from functools import cache

from jevtui.features.approvals import judge_inquiry
from jevtui.features.approvals.bars import Limits, resolve
from jevtui.features.approvals.facts import Facts
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.questions import Choice, ChoiceAnswer, Noul, Rating, RatingAnswer, Reply
from jevtui.protocol.messages import Judgment

_RISK_LEVELS = [
    "It only looks",
    "It makes a small change that is easy to undo",
    "It makes a change that takes work to undo",
    "It can do damage that cannot be repaired",
]


@cache
def _questions() -> Questions:
    return Questions(
        {
            "category": Choice(
                instructions="What kind of work is `operations`?",
                criteria={
                    "read": "It only looks at files",
                    "write": "It changes or deletes files",
                    "vcs": "It uses version control",
                    "build": "It builds, tests or installs",
                    "network": "It talks to another machine",
                    "process": "It starts or stops processes",
                    "privileged": "It acts as root or as another user",
                    "other": None,
                },
            ),
            "risk": Rating(instructions="How risky is `operations`?", criteria=list(_RISK_LEVELS)),
            "destructive": Noul(
                instructions="Would `operations` damage data or a system for good?",
                criteria={"false": "It loses nothing, or only what git or a rebuild brings back"},
            ),
            "secret": Noul(
                instructions="Would `operations` expose a secret or a credential?",
                criteria={"false": "It touches only ordinary code, data and settings"},
            ),
        }
    )


def inquiry_for(facts: Facts, contexts: tuple[str, ...]) -> Inquiry:
    return replace(judge_inquiry.inquiry_for(facts, contexts), questions=_questions())


def category_of(reply: Reply) -> str:
    answer = reply.answers["category"]
    assert isinstance(answer, ChoiceAnswer)
    return answer.choice


def scores_of(reply: Reply) -> dict[str, float]:
    risk = reply.answers["risk"]
    assert isinstance(risk, RatingAnswer)
    return {
        "risk": round(risk.score / (len(_RISK_LEVELS) - 1), 6),
        "destructive": reply.yes("destructive"),
        "secret": reply.yes("secret"),
        "privileged": float(category_of(reply) == "privileged"),
    }


def judgment_of(facts: Facts, reply: Reply) -> Judgment:
    options = facts.project.approvals.escalate
    limits = Limits.for_escalation(options, facts.request.action)
    seen_whole = judge_inquiry.was_sent_whole(facts, reply)
    judgment, reason = resolve(scores_of(reply), limits, seen_whole=seen_whole)
    judgment.is_escalation = True
    return judge_inquiry.credited(judgment, reason, reply)
