"""Compaction in a real engine, spoken to as the plugin does."""

import json
import re

import pytest

from jevtui.demo.store import called
from jevtui.errors import JevtuiError
from jevtui.features.compaction.history import handle_of
from jevtui.features.compaction.summary import REMINDER
from jevtui.secrets.values import scrub
from tests.support.agent import Agent
from tests.support.storage import store
from tests.support.user import made_up_secret

ON = "[compaction]\nenabled = true\npreserveRecentMessages = 1\n"


def result(name, tool="read", first_line="start"):
    lines = [first_line, *(f"{name}_{number} = compute({number})" for number in range(100))]
    arguments = {"path": f"{name}.py"}
    return [
        {"role": "tool", "id": name, "tool": tool, "input": arguments, "output": "\n".join(lines)}
    ]


PROMPT = [{"role": "user", "text": "Mend the parser."}]
MESSAGES = [PROMPT, *map(result, "abcdefgh")]


@pytest.fixture
async def ask(user):
    """Calls a method with these options in force. With a judge, name that fixture first."""
    async with Agent(user) as agent:

        async def ask(method, options="", **params):
            user.configure(ON + options)
            origin = {"workspace": str(user.project), "session": "session"}
            return await agent.link.call(method, origin | params)

        yield ask


async def test_live_pruning_is_due_past_its_share_and_retried_only_after_growth(ask):
    sizes = [5900, 6000, 6500, 7100]

    answers = [
        await ask("compaction.due", at="request", window=10_000, characters=4 * size)
        for size in sizes
    ]

    assert answers == ["later", "now", "later", "now"]


@pytest.mark.parametrize(
    ("options", "due"),
    [("", "later"), ("auto = true", "now"), ("auto = { share = 0.1, tokens = 9000 }", "later")],
)
async def test_idle_compaction_has_its_own_target(ask, options, due):
    assert await ask("compaction.due", options, at="idle", window=10_000, characters=20_000) == due


async def test_the_first_and_newest_messages_and_skills_are_pinned(ask):
    messages = [result("first"), result("rules", "skill"), *MESSAGES[1:]]

    reply = await ask("compaction.prune", "keep = 0", messages=messages)

    assert list(reply["outputs"]) == [str(place) for place in range(2, 9)]


async def test_a_pass_that_saves_too_little_changes_nothing_and_pays_no_judge(judge, ask):
    reply = await ask("compaction.prune", "minReduction = 0.9", messages=MESSAGES)

    assert (reply["outputs"], judge.requests) == ({}, [])


async def test_the_judge_is_shown_scrubbed_excerpts_and_its_verdicts_move_the_ranking(judge, ask):
    def answer(state, name, question):
        kind, number = name.split("_")
        path = state["calls"][f"c{number}"]["input"]
        return 0.95 if (kind, path) in (("result", "a.py"), ("call", "b.py")) else 0.1

    judge.answer_with = answer
    secret = made_up_secret()
    messages = [PROMPT, result("a", first_line=secret), *MESSAGES[2:]]

    judged = (await ask("compaction.prune", "maxBatchCalls = 3", messages=messages))["outputs"]
    local = (await ask("compaction.prune", "judge = false", messages=messages))["outputs"]

    assert "0" in local
    assert "0" not in judged
    assert "b_5 = " in judged["1"]
    assert "b_5 = " not in local["1"]
    sent = [json.loads(body) for body in judge.requests]
    assert sorted(len(body["questions"]) for body in sent) == [2, 6, 6]
    assert {body["state"]["goal"] for body in sent} == {"Mend the parser."}
    assert "a_1 = compute(1)" in str(sent)
    assert secret not in str(sent)


async def test_requests_to_the_judge_keep_to_their_limits(judge, ask):
    options = 'maxStateTokens = 600\nmaxRequestTokens = 1100\ngoal = "Ship it"'

    await ask("compaction.prune", options, messages=MESSAGES)

    assert len(judge.requests) > 1
    for body in judge.requests:
        state = json.loads(body)["state"]
        assert state["goal"] == "Ship it"
        assert len(json.dumps(state)) <= 4 * 600
        assert len(body) <= 4 * 1100


async def test_a_summary_that_is_too_large_falls_back_unless_it_was_asked_for(ask):
    options = "maxSummaryTokens = 100"

    plain = await ask("compaction.summarize", options, messages=MESSAGES)
    asked = await ask("compaction.summarize", options, messages=MESSAGES, explicit=True)

    assert (plain["summary"], plain["refusal"], plain["reminder"]) == (None, None, REMINDER)
    assert plain["outputs"]
    assert "maxSummaryTokens is 100" in asked["refusal"]
    assert not asked["outputs"]


async def test_a_report_has_counts_and_no_text(ask):
    reply = await ask("compaction.summarize", 'summary = "report"', messages=MESSAGES)

    assert "read 8" in reply["summary"]
    assert "parser" not in reply["summary"]
    assert not reply["isTranscript"]


@pytest.mark.parametrize(("score", "reminder"), [(0.75, REMINDER), (0.74, None)])
async def test_the_summarizer_is_reminded_from_the_threshold_up(judge, ask, score, reminder):
    judge.scores["decisions"] = score

    reply = await ask("compaction.summarize", messages=[PROMPT])

    assert (reply["summary"], reply["reminder"]) == (None, reminder)


async def test_recall_pages_through_a_long_result_of_its_own_session_only(user, ask):
    secret = made_up_secret()
    output = "\n".join([secret, *(f"línea {number}" for number in range(5000))])
    store(user, called("shell", output=output, command="make"))
    wanted = {"id": handle_of("call", {"command": "make"}), "offset": 0}

    pages = []
    while wanted["offset"] is not None:
        text = await ask("tool.call", name="jev_recall", arguments=wanted)
        form = r"(?s)\[recalled from shell\]\n(.*?)(?:\n\[There is more.* (\d+)\.\])?"
        page, wanted["offset"] = re.fullmatch(form, text).groups()
        pages.append(page)

    assert len(pages) == 3
    assert "".join(pages) == scrub(output) != output
    with pytest.raises(JevtuiError, match="no result"):
        await ask("tool.call", name="jev_recall", arguments={"id": wanted["id"]}, session="other")
