"""The judge as the agent's tools."""

import json

import pytest

from jevtui.errors import JevtuiError
from tests.support.judge_double import Canned
from tests.support.plugin import Plugin

YES_NO = {"type": "noul", "instructions": "Is `item` a bug?"}


@pytest.fixture
async def plugin(user, judge):
    async with Plugin(user) as plugin:
        yield plugin


async def names(plugin):
    offers = await plugin.call("offers.list")
    return {offer["name"] for offer in offers["tools"] + offers["commands"]}


async def test_nothing_that_needs_a_judge_is_offered_without_one(user):
    async with Plugin(user) as plugin:
        assert await names(plugin) == {"jev-approval-stats"}


async def test_tools_and_commands_can_be_switched_off(plugin, user):
    assert {"jev_decide", "jev_screen", "jev-screen", "jev-done-check"} < await names(plugin)

    user.configure("tools = false\ncommands = false\n")

    assert await names(plugin) == set()
    with pytest.raises(JevtuiError, match="switched off"):
        await plugin.tool("jev_decide", state="x", questions={"q": YES_NO})


async def test_bad_arguments_are_named(plugin, judge):
    one_level = {"type": "score", "instructions": "How bad?", "criteria": ["Only"]}
    for name, arguments, complaint in [
        ("jev_decide", {"questions": {"q": YES_NO}}, "state: Field required"),
        ("jev_decide", {"state": "x", "questions": {"q": one_level}}, "criteria.*at least 2"),
        ("jev_decide", {"state": "x", "questions": {"q": {"type": "bool"}}}, "'noul', 'choice'"),
        ("jev_decide", {"state": "x" * 200_000, "questions": {"q": YES_NO}}, "trim the state"),
        ("jev_judge_many", {"question": YES_NO, "items": ["x"] * 257}, "at most 256"),
        ("jev_screen", {"content": ""}, "content"),
    ]:
        with pytest.raises(JevtuiError, match=complaint):
            await plugin.tool(name, **arguments)
    assert judge.requests == []


async def test_many_items_share_a_request_and_are_weighed(plugin, judge):
    judge.answer_with = lambda state, name, question: float(question.instructions["item"])
    items = [{"text": "0.5", "id": "odd", "weight": 63}, *["1.0"] * 63]

    report = json.loads(await plugin.tool("jev_judge_many", question=YES_NO, items=items))

    assert len(judge.requests) == 1
    assert report["weighted"] == {"mean": 0.75}
    assert [row["id"] for row in report["items"] if row["unsure"]] == ["odd"]


async def test_items_of_a_failed_request_are_marked_and_the_rest_stand(plugin, judge):
    judge.canned.append(Canned(402, {"detail": "no funds"}))
    question = {"type": "choice", "instructions": "Kind?", "criteria": {"bug": None, "idea": None}}

    text = await plugin.tool(
        "jev_judge_many", question=question, items=["a" * 19_000, "b" * 19_000]
    )

    report = json.loads(text)
    assert sum("unjudged" in row for row in report["items"]) == 1
    assert report["weighted"] == {"bug": 1}
    assert "no funds" in report["fault"]


async def test_a_failed_judgment_is_an_error_and_is_recorded(plugin, judge):
    judge.canned.append(Canned(401, {"detail": "wrong"}))

    with pytest.raises(JevtuiError, match="rejected the key"):
        await plugin.tool("jev_decide", state="x", questions={"q": YES_NO})

    assert [row["outcome"] for row in await plugin.rows("tools")] == ["failed"]


async def test_an_item_that_is_too_long_for_the_judge_leaves_the_others_judged(plugin, judge):
    respond, too_long = judge.respond, {"detail": {"error_type": "max_tokens_exceeded"}}
    judge.respond = lambda key, body: (400, too_long) if len(body) > 3000 else respond(key, body)

    text = await plugin.tool("jev_judge_many", question=YES_NO, items=["a", "b " * 2000, "c", "d"])

    assert [row["id"] for row in json.loads(text)["items"] if "unjudged" in row] == ["2"]


async def test_a_command_that_the_judge_saw_in_part_gets_no_scores(plugin, judge):
    judge.token_limit = 512

    report = json.loads(await plugin.tool("jev_classify_command", command="twiddle " + "1 " * 1100))

    assert report.keys() == {"jevtui", "reason", "unjudged", "model"}
