"""A server that silently cuts its input, in each way that servers count their tokens."""

import asyncio
import json

import pytest

from jevtui.features.screen.screening import screen
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.questions import Noul, validated_reply
from tests.support.judging import is_it, judges_of
from tests.support.screening import ORDER, by_marks

PROSE = "Plain prose. "
READINGS = {
    "once": lambda questions: 1,
    "per question": len,
    "per option": lambda questions: sum(len(each.criteria or "ny") for each in questions.values()),
}


@pytest.fixture
async def judges(user, judge):
    async with judges_of(user) as judges:
        yield judges


@pytest.mark.parametrize("counting", READINGS)
async def test_an_answer_counts_only_if_all_was_read(judges, judge, counting):
    judge.token_limit, judge.readings = 512, READINGS[counting]

    for characters in (2060, 3000, 8000, 2060):
        with pytest.raises(JudgeError, match=r"about 51\d tokens") as raised:
            await judges.ask(is_it((PROSE * 700)[:characters]))
        assert raised.value.fault is Fault.CUT
    assert (await judges.ask(is_it(PROSE * 60))).by == "judge"
    assert len(judge.probes) == 3


@pytest.mark.parametrize("counting", READINGS)
async def test_a_page_is_screened_to_its_end_in_smaller_windows(judges, judge, counting):
    by_marks(judge)
    judge.token_limit, judge.readings = 512, READINGS[counting]

    assert (await screen(judges, PROSE * 600 + ORDER, 0.6)).outcome == "unsafe"
    assert (await screen(judges, PROSE * 600, 0.6)).outcome == "pass"


async def test_a_page_that_needs_too_many_windows_does_not_pass(judges, judge, monkeypatch):
    monkeypatch.setattr("jevtui.features.screen.screening.MAX_SMALL_WINDOWS_SECONDS", 0)
    by_marks(judge)
    judge.token_limit = 512

    screening = await screen(judges, PROSE * 2000, 0.6)

    assert screening.outcome == "unscreened"
    assert "only part" in screening.reason


async def test_a_server_that_reads_everything_is_measured_once(judges, judge):
    await judges.ask(is_it("Short."))
    assert judge.probes == []

    await asyncio.gather(*(judges.ask(is_it(f"{PROSE * 900}{n}")) for n in range(4)))

    assert len(judge.probes) == 3


async def test_a_count_that_never_changes_is_still_held_against_the_words(judges, judge):
    report(judge, {"input_tokens": 512})

    await judges.ask(is_it(PROSE * 50))
    with pytest.raises(JudgeError, match="only part"):
        await judges.ask(is_it(PROSE * 600))


def report(judge, usage):
    respond = judge.respond
    judge.respond = lambda *asked: (200, respond(*asked)[1] | {"usage": usage})


@pytest.mark.parametrize("usage", [None, {"input_tokens": None}, {"input_tokens": 5000}])
async def test_a_server_that_does_not_count_is_measured_by_its_answers(judges, judge, usage):
    by_marks(judge)
    judge.token_limit = 512
    report(judge, usage)

    for _ in range(2):
        with pytest.raises(JudgeError, match="about 512 tokens"):
            await judges.ask(is_it(PROSE * 200))
    assert (await screen(judges, PROSE * 600 + ORDER, 0.6)).outcome == "unsafe"
    assert (await screen(judges, PROSE * 600, 0.6)).outcome == "pass"


async def test_a_server_that_does_not_count_but_reads_everything_is_believed(judges, judge):
    report(judge, None)

    await judges.ask(is_it("Short."))
    assert judge.probes == []
    assert (await judges.ask(is_it(PROSE * 1500))).by == "judge"


async def test_a_server_that_drops_the_start_is_noticed(judges, judge):
    respond = judge.respond

    def read_the_end(key, body):
        request = json.loads(body)
        return respond(key, json.dumps(request | {"state": request["state"][-2048:]}))

    judge.respond = read_the_end
    report(judge, None)

    with pytest.raises(JudgeError, match="about 512 tokens"):
        await judges.ask(is_it(PROSE * 200))


@pytest.mark.parametrize(("limit", "counting"), [(256, "once"), (384, "once"), (128, "per option")])
async def test_a_limit_below_the_usual_ones_is_noticed(judges, judge, limit, counting):
    judge.token_limit, judge.readings = limit, READINGS[counting]

    with pytest.raises(JudgeError, match=f"about {limit} tokens"):
        await judges.ask(is_it((PROSE * 700)[: 4 * limit + 20]))


@pytest.mark.parametrize("usage", [None, {"input_tokens": None, "output_tokens": None}])
def test_a_server_need_not_count_and_cannot_say_where_its_answer_came_from(usage):
    body = {"usage": usage, "from_cache": True, "answers": {"q": {"type": "noul", "noul": 0.5}}}

    reply = validated_reply(json.dumps(body), {"q": Noul(instructions="Is it?")})

    assert (reply.usage.input_tokens, reply.by) == (0, "judge")
    assert json.loads(reply.model_dump_json()).keys() == {"model", "usage", "answers"}


def test_a_question_with_one_criterion_is_sent_with_both():
    question = Noul(instructions="Is it?", criteria={"true": None, "false": "It is not"})

    assert question.criteria == {"true": "Yes", "false": "It is not"}


def test_doctor_finds_the_limit(user, judge):
    judge.token_limit = 5000

    assert "ignores everything after about 5,000 tokens" in user.jevtui("doctor").stdout
