import asyncio
import json
import os
import socket
import ssl
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.judge.call_queue import MAX_PARALLEL_CALLS
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.questions import Choice, Noul, Rating, validated_reply
from tests.support.agent import until
from tests.support.judge_double import Canned, JudgeDouble
from tests.support.judging import judges_of
from tests.support.user import BIN, made_up_secret

QUESTIONS = {
    "yes": Noul(instructions="Is it?"),
    "pick": Choice(instructions="Which?", criteria={"a": "A", "b": None}),
    "rate": Rating(instructions="How much?", criteria=["low", "high"]),
}
ANSWERS = {
    "yes": {"type": "noul", "noul": 0.5},
    "pick": {"type": "choice", "choice": "a", "probabilities": {"a": 0.6, "b": 0.4}},
    "rate": {"type": "score", "score": 0.3, "probabilities": {"0": 0.7, "1": 0.3}},
}
AT_ONCE = {"retry-after-ms": "0", "retry-after": "600"}


@pytest.fixture
async def ask(user, judge):
    async with judges_of(user) as judges:
        yield lambda state="text", **how: judges.ask(Inquiry(state, Questions(QUESTIONS), **how))


def test_the_double_passes_the_compatibility_suite(user, judge):
    done = user.run(BIN / "jevcompat", "test", judge.origin, "--key", judge.key)

    assert done.returncode == 0, done.stdout
    assert "MUST 32/32" in done.stdout


@pytest.mark.parametrize(
    ("status", "body", "fault", "calls"),
    [
        (
            400,
            {"error": {"message": 'upstream: {"error_type":"max_tokens_exceeded"}'}},
            "TOO_LONG",
            1,
        ),
        (400, {"detail": {"error_type": "api_usage_error", "message": "no model"}}, "MODEL", 1),
        (400, {"error": {"message": "a/jev-9 is not a valid model ID"}}, "MODEL", 1),
        (404, {"error": {"message": "Model 'jev-9' not found"}}, "MODEL", 1),
        (503, {"error": "The model is unavailable"}, "OUTAGE", 3),
        (401, {"error": "bad key"}, "KEY", 1),
        (402, {"message": "no credit"}, "FUNDS", 1),
        (403, {"detail": "not permitted"}, "FORBIDDEN", 1),
        (403, {"error": "This key has been revoked"}, "KEY", 1),
        (403, "<html>Blocked</html>", "FIREWALL", 1),
        (404, "", "ENDPOINT", 1),
        (413, "", "TOO_LARGE", 1),
        (422, {"detail": [{"loc": ["body"], "msg": "missing", "type": "x"}]}, "INVALID", 1),
        (422, {"detail": "Upstream unavailable"}, "OUTAGE", 3),
        (408, "", "TIMEOUT", 3),
        (429, "", "RATE_LIMIT", 3),
        (500, "", "OUTAGE", 3),
        (529, "", "OVERLOADED", 3),
        (200, "<html>Sign in</html>", "NONSENSE", 1),
    ],
)
async def test_each_error_has_its_message_and_only_passing_ones_are_retried(
    ask, judge, status, body, fault, calls
):
    judge.canned.extend([Canned(status, body, AT_ONCE)] * 3)

    with pytest.raises(JudgeError) as raised:
        await ask()

    assert str(raised.value).startswith(Fault[fault].value)
    assert len(judge.requests) == calls


async def test_a_key_that_was_never_found_is_not_called_wrong(ask):
    del os.environ["JEV_API_KEY"]

    with pytest.raises(JudgeError, match="none was found"):
        await ask()


async def test_a_wait_longer_than_the_budget_is_not_sat_out(ask, judge):
    judge.canned.append(Canned(429, "", {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}))

    with pytest.raises(JudgeError, match="rate"):
        await ask()


async def test_a_closed_port_is_unreachable(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        os.environ["JEV_ENDPOINT"] = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        with pytest.raises(JudgeError, match="cannot be reached"):
            await ask(retries=0)


async def test_a_tls_error_in_mid_reply_is_a_fault_and_no_crash(ask):
    with (
        mock.patch("httpx.AsyncHTTPTransport.handle_async_request", side_effect=ssl.SSLError),
        pytest.raises(JudgeError, match="cannot be reached"),
    ):
        await ask(retries=0)


async def test_a_redirect_is_not_followed_and_the_key_is_not_repeated(ask, judge):
    with JudgeDouble() as other:
        judge.canned.append(Canned(307, {"detail": judge.key}, {"location": other.url}))
        with pytest.raises(JudgeError) as raised:
            await ask()

    assert other.requests == []
    assert judge.key not in str(raised.value)


async def test_identical_requests_in_flight_share_one_call(ask, judge):
    judge.may_answer.clear()
    first, *others = [asyncio.create_task(ask(use_cache=False)) for _ in range(5)]
    await until(lambda: judge.requests)

    first.cancel()
    judge.may_answer.set()

    assert [each.yes("yes") for each in await asyncio.gather(*others)] == [0.5] * 4
    assert len(judge.requests) == 1


async def test_calls_share_a_connection_and_repeats_come_from_the_cache(ask, judge):
    results = [await ask(state) for state in ("a", "b", "c", "a")]

    assert [each.from_cache for each in results] == [False, False, False, True]
    assert (len(judge.requests), len(judge.connections)) == (3, 1)


async def test_bulk_work_runs_five_at_once_and_leaves_room_for_approvals(ask, judge):
    judge.may_answer.clear()
    bulk = [asyncio.create_task(ask(f"window {n}", is_bulk=True)) for n in range(20)]
    await until(lambda: len(judge.requests) >= 5)
    approvals = [asyncio.create_task(ask(f"approval {n}")) for n in range(4)]
    await until(lambda: len(judge.requests) >= 7)
    await asyncio.sleep(0.1)
    at_once = [json.loads(request)["state"].split()[0] for request in judge.requests]
    judge.may_answer.set()
    await asyncio.gather(*bulk, *approvals)

    assert at_once == ["window"] * 5 + ["approval"] * 2
    assert len(judge.requests) == 24


async def test_time_in_the_queue_is_not_held_against_a_call(ask, judge):
    judge.delay = 0.1

    calls = [ask(f"window {n}", is_bulk=True, seconds=1, retries=0) for n in range(60)]

    assert len(await asyncio.gather(*calls)) == len(judge.requests) == 60


async def test_withdrawn_work_is_not_sent(ask, judge):
    judge.may_answer.clear()
    work = asyncio.gather(*(ask(f"window {n}", is_bulk=True) for n in range(20)))
    await until(lambda: len(judge.requests) >= 5)

    work.cancel()
    await asyncio.gather(work, return_exceptions=True)
    judge.may_answer.set()
    await ask("later", is_bulk=True)

    assert len(judge.requests) == 6


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (Canned(delay=5), Fault.TIMEOUT),
        (Canned(trickle=0.05), Fault.TIMEOUT),
        (Canned(429, "", {"retry-after-ms": "100"}), Fault.RATE_LIMIT),
    ],
    ids=["hangs", "trickles", "rate-limits"],
)
async def test_a_sick_judge_fails_the_whole_queue_and_then_recovers(ask, judge, response, fault):
    judge.canned.extend([response] * 400)

    # Not bulk work, which is encoded in a thread and so joins the queue at the machine's pace.
    calls = [ask(f"window {n}", seconds=0.6, retries=1) for n in range(200)]
    results = await asyncio.gather(*calls, return_exceptions=True)

    assert {result.fault for result in results} <= {fault, Fault.TIMEOUT}
    assert fault in {result.fault for result in results}
    assert len(judge.requests) <= 2 * MAX_PARALLEL_CALLS
    await asyncio.sleep(0.05)
    judge.canned.clear()
    assert (await ask("window 0", is_bulk=True)).by == "judge"


async def test_text_that_is_not_unicode_is_a_fault_and_no_crash(ask):
    with pytest.raises(JudgeError, match="cannot be sent"):
        await ask("caf\udce9")


@pytest.mark.parametrize("padding", ["", "word " * 5000], ids=["small", "large"])
async def test_a_secret_anywhere_in_the_state_is_scrubbed(ask, judge, padding):
    secret = made_up_secret("sk-")

    await ask({"deep": [{secret: f"{padding}\n{secret}"}]})

    assert secret not in judge.requests[0]


@pytest.mark.parametrize(
    ("question", "change"),
    [
        ("yes", {"noul": 1.7}),
        ("yes", {"noul": float("nan")}),
        ("yes", {"noul": True}),
        ("yes", {"noul": "0.9"}),
        ("yes", ANSWERS["rate"]),
        ("pick", {"choice": "c"}),
        ("pick", {"choice": "b"}),
        ("pick", {"probabilities": {"a": 0.6, "b": 0.1}}),
        ("pick", {"probabilities": {"a": 1.0}}),
        ("rate", {"score": 2.0}),
        ("extra", ANSWERS["yes"]),
    ],
)
def test_impossible_answers_are_refused(question, change):
    answers = ANSWERS | {question: ANSWERS.get(question, {}) | change}

    assert (
        validated_reply(json.dumps({"answers": ANSWERS, "x_new": 1}), QUESTIONS).yes("yes") == 0.5
    )
    with pytest.raises(JudgeError, match="makes no sense"):
        validated_reply(json.dumps({"answers": answers}), QUESTIONS)


@given(st.none() | st.booleans() | st.floats() | st.integers() | st.text())
def test_only_a_probability_passes_as_one(value):
    body = json.dumps({"answers": {"yes": {"type": "noul", "noul": value}}})
    try:
        accepted = validated_reply(body, {"yes": QUESTIONS["yes"]}).yes("yes") == value
    except JudgeError:
        accepted = False

    assert accepted == (type(value) in (int, float) and 0 <= value <= 1)
